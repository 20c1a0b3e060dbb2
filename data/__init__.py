"""What the project ships: presets, fine-tuned models and measured results."""

from pathlib import Path

PRESETS = Path(__file__).parent / "presets"
MODELS = Path(__file__).parent / "models"
