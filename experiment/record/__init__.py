"""Who takes part, and what is kept of it."""
