"""Says in plain words what is wrong with a setting."""
