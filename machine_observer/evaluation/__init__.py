"""Measures how well a detector finds labelled faces."""
