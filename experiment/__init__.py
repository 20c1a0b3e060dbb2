"""PsychoPy tasks, trial schedules and simulated participants."""
