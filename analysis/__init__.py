"""Reading, exclusion, statistics, models, figures and the report."""
