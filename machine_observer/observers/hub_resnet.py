"""DETR and its kin name timm's ResNet as their backbone, and timm needs torchvision. transformers has the same net."""

from typing import Any

from transformers import ResNetConfig

DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
PARTS = {"conv": "convolution", "bn": "normalization"}


def without_timm(config: Any) -> dict[str, Any]:
    """Changes such a `config` to use that one. Returns what `from_pretrained` then needs to find its weights."""
    backbone: Any = getattr(config, "backbone_config", None)
    name = getattr(backbone, "backbone", None) if getattr(backbone, "model_type", "") == "timm_backbone" else None
    if name not in DEPTHS or getattr(config, "dilation", False):
        return {}
    config.backbone_config = ResNetConfig(depths=DEPTHS[name], out_indices=list(backbone.out_indices))
    names = {}
    for place, (short, part) in enumerate(PARTS.items()):
        names[rf"\.model\.{short}1\."] = f".model.embedder.embedder.{part}."
        for stage in range(4):
            block, renamed = rf"\.layer{stage + 1}\.(\d+)\.", rf".encoder.stages.{stage}.layers.\1."
            names[rf"{block}downsample\.{place}\."] = f"{renamed}shortcut.{part}."
            names |= {rf"{block}{short}{layer + 1}\.": f"{renamed}layer.{layer}.{part}." for layer in range(3)}
    return {"key_mapping": names}
