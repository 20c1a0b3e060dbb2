"""Writes a study's sessions as a data set that can be published."""
