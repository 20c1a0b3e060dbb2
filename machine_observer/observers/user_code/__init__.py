"""Finds the files of a user's model, and makes sure that their checksum describes the code that runs."""
