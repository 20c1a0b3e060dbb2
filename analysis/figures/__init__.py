"""Draws the report's figures from results that were computed elsewhere."""
