"""Draws results that were computed elsewhere."""
