"""Starts and resumes participants, balances their groups, and saves their answers. Every player uses it."""
