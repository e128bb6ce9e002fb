"""Fits the parameters that the classic stages ship with: `python -m benchmarks.fit_classic [--only PART]`."""
