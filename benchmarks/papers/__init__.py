"""Reproduces both papers: `python -m benchmarks.papers`. Raw scores are cached in $EDGED_CACHE."""

from benchmarks.papers import first, second


def section() -> str:
    """Markdown for docs/accuracy.md. Its plot is written to docs/images."""
    return f"{first.section()}\n\n{second.section()}"
