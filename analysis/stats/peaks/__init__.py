"""Whether a curve peaks, and where."""
