"""`make bench`: the tables of docs/performance.md."""
