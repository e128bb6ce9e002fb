"""Measures what a machine can serve."""
