"""Reproduces the analysis of O'Toole, Edelman and Bülthoff (1998), on recognising faces across viewpoints."""
