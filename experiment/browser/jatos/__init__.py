"""The same page as a JATOS study, for labs without a server."""
