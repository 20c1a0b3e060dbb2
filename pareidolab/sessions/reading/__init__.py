"""Reads one of our own session files into the trial table, by the design in its sidecar."""
