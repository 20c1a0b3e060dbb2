"""The tests of a study's factors, groups and covariates, and what the report says about them."""
