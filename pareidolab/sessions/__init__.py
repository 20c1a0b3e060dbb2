"""Reads sessions and says whose they are. `run`, `serve`, `status`, `analyze` and `export` all ask `read_roster`."""
