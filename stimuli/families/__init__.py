"""Kinds of image, one to a file: levels and a seed in, pixels out."""
