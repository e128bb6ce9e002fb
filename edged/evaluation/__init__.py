"""Measuring and calibrating a chain on labelled photos."""
