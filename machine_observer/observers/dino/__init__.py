"""A small detector for photographs, on the frozen features of DINOv2 (Oquab et al. 2024)."""
