"""The console, the kiosk page and the JSON API under both. It runs inside the daemon."""
