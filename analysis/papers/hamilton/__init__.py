"""Hamilton et al. (2024): the theory and figures of counting faces in noise."""
