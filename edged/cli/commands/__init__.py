"""One module per command. Each has `register(app)`; `context.obj` is the path given with -c."""
