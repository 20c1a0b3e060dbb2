"""Runs the same page as a JATOS study, for labs that have no server of their own."""
