"""Results in words and pictures, and their files."""
