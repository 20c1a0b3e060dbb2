"""Plays a plan to a person, in a PsychoPy window."""
