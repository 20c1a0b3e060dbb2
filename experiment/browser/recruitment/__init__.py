"""Who was recruited online: the server's record, the lab's list of it, and who has withdrawn."""
