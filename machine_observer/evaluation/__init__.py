"""How well a detector finds labelled faces."""
