"""Says which sessions are of the same model."""
