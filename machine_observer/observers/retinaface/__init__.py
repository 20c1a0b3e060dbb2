"""RetinaFace (Deng et al. 2020): its network, its weights and two fast ways to run it."""
