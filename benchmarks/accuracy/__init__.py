"""`make accuracy`: the tables of docs/accuracy.md."""
