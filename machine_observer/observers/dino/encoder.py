"""Runs DINOv2-small (Oquab et al., 2024) at one input size. Its weights come from the Hugging Face hub."""

import math
import os
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from pareidolab.errors import UserError
from pareidolab.formats.images import Pixels, as_rgb
from pareidolab.provenance import file_sha256

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"
LOCAL_NAME = "dinov2-small.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
INPUT_PX, PATCH_PX, WIDTH, ATTENTION_HEADS = 336, 14, 384, 6
GRID = INPUT_PX // PATCH_PX
# The blocks whose outputs are the features, counted from 1.
LAYERS = (6, 9, 12)
CHANNELS = WIDTH * len(LAYERS)
MEAN, SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
EPSILON = 1e-6


def encoder_path() -> Path:
    """Returns the file of DINOv2's weights, from PAREIDOLAB_MODELS or else from the hub, and checks its checksum."""
    from huggingface_hub import hf_hub_download

    path = Path(os.environ.get("PAREIDOLAB_MODELS", "")).expanduser() / LOCAL_NAME
    try:
        path = path if path.is_file() else Path(hf_hub_download(REPOSITORY, FILE))
    except OSError:
        raise UserError(
            f"dino needs {FILE} of {REPOSITORY} (88 MB), which could not be downloaded from the Hugging Face hub.\n"
            f"Save it as {LOCAL_NAME} in a folder named by PAREIDOLAB_MODELS."
        ) from None
    if file_sha256(path) != SHA256:
        raise UserError(f"{path} is not the DINOv2 that dino is trained on, whose sha256 is {SHA256}.")
    return path


def fastest_type(device: torch.device) -> torch.dtype:
    """Returns bfloat16 if the device supports it, and otherwise float32, which is faster than emulated bfloat16."""
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    return torch.bfloat16 if device.type == "cuda" and torch.cuda.is_bf16_supported() else torch.float32


def stretch_to_input(pixels: Pixels) -> Pixels:
    """Returns the image as an RGB square of INPUT_PX. It is stretched and not padded, so no token is wasted."""
    return as_rgb(np.asarray(Image.fromarray(pixels).resize((INPUT_PX, INPUT_PX), Image.Resampling.BICUBIC)))


def _attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Returns softmax(Q Kᵀ / √d) V, where d is the length of a query (Vaswani et al., 2017)."""
    if query.is_cpu and query.dtype == torch.bfloat16:
        # On a CPU in bfloat16, torch's fused kernel takes 1.5 times as long as this, and is no faster than float32.
        return torch.softmax((query / math.sqrt(query.shape[-1])) @ key.mT, dim=-1) @ value
    return functional.scaled_dot_product_attention(query, key, value)


class Encoder:
    """DINOv2's vision transformer, arranged for fast inference.

    Each scaling that comes before or after a linear layer is folded into that layer's weights. The running sum over the
    blocks stays in float32.
    """

    def __init__(self, device: torch.device, dtype: torch.dtype | None = None) -> None:
        self.device, self.dtype = device, dtype or fastest_type(device)
        state = safetensors.torch.load_file(encoder_path())
        class_position, positions = state["embeddings.position_embeddings"][0].tensor_split([1])
        side = round(len(positions) ** 0.5)
        positions = functional.interpolate(positions.T.reshape(1, WIDTH, side, side), (GRID, GRID), mode="bicubic")
        self.positions = (positions.reshape(WIDTH, -1).T + state["embeddings.patch_embeddings.projection.bias"]).to(
            device
        )
        self.first_token = (state["embeddings.cls_token"][0] + class_position).to(device)
        self.patches = state["embeddings.patch_embeddings.projection.weight"].flatten(1).to(device)
        self.blocks = [self._block(state, f"encoder.layer.{index}.") for index in range(max(LAYERS))]

    def _block(self, state: dict[str, Tensor], prefix: str) -> list[list[Tensor]]:
        """Returns the [weight, bias] of each of a transformer block's four linear layers, with scalings folded in."""

        def linear(*names: str) -> list[Tensor]:
            return [torch.cat([state[f"{prefix}{name}.{part}"] for name in names]) for part in ("weight", "bias")]

        def after_norm(layer: list[Tensor], norm: str) -> list[Tensor]:
            gain, shift = linear(norm)
            return [layer[0] * gain, layer[1] + layer[0] @ shift]

        def scaled(layer: list[Tensor], scale: str) -> list[Tensor]:
            gain = state[f"{prefix}{scale}.lambda1"]
            return [layer[0] * gain[:, None], layer[1] * gain]

        layers = [
            after_norm(linear(*(f"attention.attention.{name}" for name in ("query", "key", "value"))), "norm1"),
            scaled(linear("attention.output.dense"), "layer_scale1"),
            after_norm(linear("mlp.fc1"), "norm2"),
            scaled(linear("mlp.fc2"), "layer_scale2"),
        ]
        return [[tensor.to(self.device, self.dtype) for tensor in layer] for layer in layers]

    @torch.inference_mode()
    def __call__(self, square: Pixels) -> Tensor:
        """Returns the layer-normalised patch tokens (GRID, GRID, CHANNELS) of an RGB square of INPUT_PX."""
        image = torch.from_numpy(((square / 255 - MEAN) / SD).astype(np.float32)).to(self.device)
        patches = image.reshape(GRID, PATCH_PX, GRID, PATCH_PX, 3).permute(0, 2, 4, 1, 3).reshape(GRID**2, -1)
        tokens = torch.cat([self.first_token, patches @ self.patches.T + self.positions])
        normalised = self._normalised(tokens)
        features = []
        for number, (attend, project, widen, narrow) in enumerate(self.blocks, start=1):
            query, key, value = (
                functional.linear(normalised, *attend)
                .reshape(1, len(tokens), 3, ATTENTION_HEADS, -1)
                .permute(2, 0, 3, 1, 4)
            )
            attended = _attention(query, key, value).transpose(1, 2).reshape(tokens.shape)
            tokens += functional.linear(attended, *project)
            hidden = functional.gelu(functional.linear(self._normalised(tokens), *widen))
            tokens += functional.linear(hidden, *narrow)
            normalised = self._normalised(tokens)
            if number in LAYERS:
                features.append(normalised[1:])
        return torch.cat(features, dim=1).reshape(GRID, GRID, CHANNELS)

    def _normalised(self, tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens, (WIDTH,), eps=EPSILON).to(self.dtype)
