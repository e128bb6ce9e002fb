"""`edged plugins`."""

import inspect

import typer


def plugins() -> None:
    """List the installed stages, and any plugin that failed to load."""
    from edged.registry import installed

    registry = installed()
    for stage in sorted(registry.stages, key=lambda stage: (stage.kind, stage.use)):
        summary = inspect.cleandoc(stage.__doc__ or "").partition("\n")[0]
        print(f"{stage.kind:9} {stage.use:11} {summary}")
    for name, why in registry.failures.items():
        typer.echo(f"The plugin {name} failed to load: {why}", err=True)


def register(app: typer.Typer) -> None:
    app.command()(plugins)
