"""The parts of a report. Each adds its own tables, figures and sentences to the results."""
