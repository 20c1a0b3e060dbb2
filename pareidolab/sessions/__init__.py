"""Whose data a set of files holds, judged by content. `run`, `status`, `analyze` and `export` all ask `read_roster`."""
