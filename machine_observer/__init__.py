"""Face detectors as observers, with their training and evaluation."""
