"""Signal detection: d′, the criterion and contrast thresholds."""
