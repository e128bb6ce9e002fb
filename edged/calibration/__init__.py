"""Curves from raw scores to strangers' rates, their store, and their fitting."""
