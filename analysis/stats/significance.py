"""The significance level of every test in the analysis."""

ALPHA = 0.05
