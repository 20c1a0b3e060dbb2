"""The sections of a report. Each returns its tables, figures, findings and Method sentences, as `base` describes."""
