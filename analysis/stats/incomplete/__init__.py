"""Designs in which cells are empty, or in which each participant sees only some of the pictures."""
