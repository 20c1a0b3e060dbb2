"""The ways to answer a trial, one to a file."""
