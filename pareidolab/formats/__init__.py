"""The files that the stages share, and the tables and images that labs bring."""
