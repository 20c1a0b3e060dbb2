"""Reads other programs' files into the trial table. All guessing about what such a file means happens here."""
