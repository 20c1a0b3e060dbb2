"""Makes a Hugging Face object detector or image classifier into an observer.

It never runs code from the hub, and never loads a pickle file.
"""

import difflib
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.formats.images import Pixels, as_rgb
from pareidolab.machine_observer.device import choose_device
from pareidolab.machine_observer.model import Model, Output
from pareidolab.machine_observer.observers.function import as_output
from pareidolab.machine_observer.observers.hub_resnet import without_timm
from pareidolab.machine_observer.observers.names import HUB_PREFIX
from pareidolab.machine_observer.observers.outside_boxes import InsideImageOnly
from pareidolab.provenance import file_sha256
from pareidolab.settings.models import HubSettings

FACE_LABELS = ("face", "faces", "human face")
SAFELY = {"trust_remote_code": False}


def load(name: str, settings: HubSettings, device: str) -> Model:
    """Loads the model that is named as "hf:ORG/NAME" or "hf:FOLDER"."""
    source, torch_device = name.removeprefix(HUB_PREFIX), choose_device(device)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(source, **SAFELY)
        is_detector = _is_detector(config, name)
        labels = _chosen_labels(config.id2label, settings.labels, name)
        auto_class: Any = (
            transformers.AutoModelForObjectDetection if is_detector else transformers.AutoModelForImageClassification
        )
        options = without_timm(config) | SAFELY
        network, report = auto_class.from_pretrained(
            source, config=config, use_safetensors=True, output_loading_info=True, **options
        )
        processor = _processor(source)
    except (OSError, ValueError, ImportError) as error:
        reason = " ".join(str(error).split())[:300]
        raise UserError(
            f"{name} could not be loaded: {reason}\nIt needs a repository or folder with safetensors weights, whose "
            "architecture transformers has without code of its own."
        ) from None
    if report["missing_keys"]:
        raise UserError(f"{name} lacks weights, such as {min(report['missing_keys'])}, so its answers would be random.")
    hub_model = HubModel(
        network.to(torch_device).eval(), processor, list(labels), is_detector, settings.lowest_kept_score
    )
    observer = InsideImageOnly(hub_model, settings.threshold)
    description = {"architecture": type(network).__name__, "labels": list(labels.values()), "device": str(torch_device)}
    label = re.sub(r"[^\w-]", "-", Path(source).resolve().name)
    return Model(label, observer, description | _identity(source) | settings.scores, settings.threshold)


def _processor(source: str) -> Any:
    # Importing transformers.AutoImageProcessor requires torchvision, although the class itself does not need it.
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    return AutoImageProcessor.from_pretrained(source, **SAFELY)


def _identity(source: str) -> dict[str, object]:
    """Returns what identifies the model: the checksums of a local folder, or the hub's repository and revision."""
    if Path(source).is_dir():
        hashes = "".join(file_sha256(path) for path in sorted(Path(source).glob("*.safetensors")))
        # These files say how an image is prepared and what each output means.
        configs = [json.loads(path.read_bytes()) for path in sorted(Path(source).glob("*config.json"))]
        return {
            "weights_sha256": hashlib.sha256(hashes.encode()).hexdigest(),
            "config_sha256": hashlib.sha256(json.dumps(configs, sort_keys=True).encode()).hexdigest(),
        }
    from huggingface_hub import try_to_load_from_cache

    return {"repository": source, "revision": Path(str(try_to_load_from_cache(source, "config.json"))).parent.name}


def _is_detector(config: Any, name: str) -> bool:
    architecture = (config.architectures or ["model of no stated kind"])[0]
    if not re.search("For(ObjectDetection|ImageClassification)", architecture):
        raise UserError(
            f"{name} is a {architecture}, and no object detector or image classifier. Wrap it in a function."
        )
    return "ObjectDetection" in architecture


def _chosen_labels(known: Mapping[int, str], wanted: Sequence[str], name: str) -> dict[int, str]:
    """Returns the labels that count as a face, by their index. By default they are FACE_LABELS.

    An ImageNet label lists synonyms between commas, and any of those synonyms matches it.
    """
    spellings = {index: {label.casefold(), *label.casefold().split(", ")} for index, label in known.items()}
    everything = sorted(set().union(*spellings.values()))
    for label in wanted:
        if label.casefold() not in everything:
            close = difflib.get_close_matches(label.casefold(), everything, n=4) or everything
            raise UserError(f"{name} has no label '{label}'. It has {listing(close, 8)}.")
    names = {label.casefold() for label in wanted or FACE_LABELS}
    chosen = {index: known[index] for index in sorted(known) if spellings[index] & names or len(known) == 1}
    if not chosen:
        raise UserError(
            f"Say which labels of {name} count as a face, with --label. It has {listing(known.values(), 8)}."
        )
    return chosen


@dataclass(frozen=True)
class HubModel:
    """Runs a hub model.

    A detector returns its boxes of the `labels`, and a classifier the probability of any of them.
    """

    network: Any
    processor: Any
    labels: list[int]
    is_detector: bool
    threshold: float

    @torch.inference_mode()
    def __call__(self, pixels: Pixels) -> Output:
        inputs = self.processor(images=Image.fromarray(as_rgb(pixels)), return_tensors="pt").to(self.network.device)
        outputs = self.network(**inputs)
        if self.is_detector:
            (found,) = self.processor.post_process_object_detection(outputs, self.threshold, [pixels.shape[:2]])
            is_face = torch.isin(found["labels"].cpu(), torch.tensor(self.labels))
            return as_output((found["boxes"].cpu()[is_face], found["scores"].cpu()[is_face]), pixels.shape)
        logits = outputs.logits[0].float()
        if self.network.config.problem_type == "multi_label_classification" or len(logits) == 1:
            return float(logits[self.labels].sigmoid().max())
        return float(logits.softmax(0)[self.labels].sum())
