"""Reproduces both papers: `python -m benchmarks.papers`. Raw scores are cached in $EDGED_CACHE."""
