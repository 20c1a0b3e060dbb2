"""`pareidolab withdraw`: removes one participant from everything that a study holds."""
