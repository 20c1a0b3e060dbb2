"""Reads data sets of photographs with labelled faces, in the formats in which they are published."""
