"""The command line. Each command imports its stage only when it runs."""
