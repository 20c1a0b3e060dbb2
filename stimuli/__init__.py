"""Makes image sets."""
