"""Plays a plan to simulated people."""
