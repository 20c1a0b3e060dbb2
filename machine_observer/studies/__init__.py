"""The paper's studies of why a detector sees faces in things."""
