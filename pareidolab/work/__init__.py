"""Runs long work on all cores, and shows its progress."""
