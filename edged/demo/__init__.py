"""`edged demo`: the real daemon, a real broker and a real subscriber, on the bundled faces."""
