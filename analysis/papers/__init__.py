"""Holds the analyses that reproduce particular papers, with a folder for each paper."""
