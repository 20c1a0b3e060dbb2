"""Draws or imports the images of a study."""
