"""Turning the values in an image file into 8-bit sRGB."""
