"""The models. Each takes an image's pixels, and returns boxes with scores or a number."""
