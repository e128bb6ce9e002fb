"""Who may enter and when, and the record of it."""
