"""Psychophysics of face perception: people and machines as observers of the same stimuli."""

__version__ = "0.1.0"
