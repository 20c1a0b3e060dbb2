"""The recognition study's analysis (O'Toole, Edelman and Bülthoff 1998)."""
