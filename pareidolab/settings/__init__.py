"""The parameters of a study, as in study.toml."""
