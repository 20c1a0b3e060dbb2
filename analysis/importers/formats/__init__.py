"""One file for each program. `wrote` recognises its tables, and `interpret` says what their columns and rows are."""
