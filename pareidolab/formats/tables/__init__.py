"""Reading tables as labs save them, and writing tables that spreadsheets open safely."""
