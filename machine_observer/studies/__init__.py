"""Reproduces the studies in which Hamilton et al. (2024), "the paper" here, ask why a detector sees faces in things."""
