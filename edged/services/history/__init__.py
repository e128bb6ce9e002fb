"""Remembers visits, says why each went as it did, and lets a manager review and correct them."""
