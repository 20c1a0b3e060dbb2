"""The models: pixels in, and boxes or numbers out."""
