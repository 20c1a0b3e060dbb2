"""From the roster to the trials that are analysed."""
