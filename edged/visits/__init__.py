"""Frames in, visit updates out. All that is known about who a visitor is lives here."""
