"""The planners, which decide what each kind of study shows to whom, and in which order."""
