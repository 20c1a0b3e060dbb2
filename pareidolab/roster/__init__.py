"""Whose data this is: the one rule that `run`, `status`, `analyze` and `export` share."""
