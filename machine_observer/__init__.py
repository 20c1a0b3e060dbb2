"""Runs face detectors and other models as observers, and trains and evaluates them."""
