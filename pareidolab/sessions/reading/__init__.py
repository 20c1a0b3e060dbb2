"""Turns one file, ours or a lab's own, into rows of trials."""
