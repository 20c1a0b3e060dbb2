"""Reproduces the models and figures of Hamilton et al. (2024), whose participants counted faces in noise."""
