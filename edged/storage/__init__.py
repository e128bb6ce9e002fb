"""SQLite with migrations, atomic files, ownership and password hashes."""
