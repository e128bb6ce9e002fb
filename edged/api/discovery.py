"""For a plugin package that keeps each stage in a module of its own."""

import importlib
import pkgutil

from edged.api.options import StageOptions


def stages_in(package: str) -> list[type[StageOptions]]:
    """Every option class with a `use` of its own that the package's modules define."""
    names = [module.name for module in pkgutil.iter_modules(importlib.import_module(package).__path__)]
    modules = [importlib.import_module(f"{package}.{name}") for name in names if not name.startswith("_")]
    return [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, StageOptions)
        and value.__module__ == module.__name__
        and "use" in vars(value)
    ]
