"""Recognises the design of Hamilton et al. (2024)."""

from pareidolab.analysis.papers.hamilton.figures import WIDTH
from pareidolab.design import Design


def is_the_papers(design: Design) -> bool:
    """Says whether participants counted faces up to a cap, with filter width within participants as the only factor."""
    factors = [(factor.name, factor.role) for factor in design.factors]
    return factors == [(WIDTH.name, "within")] and design.response.counts_faces and design.response.is_capped
