"""Prints the option reference, docs/options.md, from the option classes."""

import inspect
import json
from collections.abc import Collection, Iterator
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from edged.api import MatcherOptions, SourceOptions, StageOptions
from edged.config.schema import Config
from edged.registry import Registry, installed
from edged.registry.tables import model_in

_SHARED: dict[str, type[StageOptions]] = {"camera": SourceOptions, "matcher": MatcherOptions}
_NAMED = ("camera", "matcher", "sink", "service", "door")


def _toml(value: object) -> str:
    return f"`{json.dumps(value, default=str)}`"


def _row(name: str, field: FieldInfo) -> str:
    unset = field.default_factory is not None or field.default is None
    default = "required" if field.is_required() else "" if unset else _toml(field.default)
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    one_of = f" One of {', '.join(map(_toml, choices))}." if choices else ""
    return f"| `{field.alias or name}` | {default} | {(field.description or '') + one_of} |"


def _table(title: str, model: type[BaseModel], skip: Collection[str] = ()) -> Iterator[str]:
    yield f"\n{title}\n"
    if issubclass(model, StageOptions) and hasattr(model, "use"):
        yield inspect.cleandoc(model.__doc__ or "") + "\n"
    fields = {name: field for name, field in model.model_fields.items() if name not in skip}
    if fields:
        yield "| Key | Default | Meaning |\n|---|---|---|"
        yield from (_row(name, field) for name, field in fields.items())
    for preset, values in getattr(model, "presets", {}).items():
        changes = ", ".join(f"`{key}` {_toml(value)}" for key, value in values.items()) or "nothing more"
        yield f'\n`preset = "{preset}"` sets {changes}.'


def _stages(kind: str, registry: Registry) -> Iterator[str]:
    shared = _SHARED[kind].model_fields if kind in _SHARED else {}
    for stage in sorted(registry.of_kind(kind), key=lambda stage: stage.use):
        if stage.__module__.startswith("edged_plugins."):
            same = [
                name for name, field in shared.items() if stage.model_fields[name].default == field.default
            ]
            yield from _table(f'### {kind}: `use = "{stage.use}"`', stage, same)


def reference(registry: Registry) -> str:
    tables = {
        name: model for name, field in Config.model_fields.items() if (model := model_in(field.annotation))
    }
    lines = [
        "# Options\n\nGenerated from the code by `make reference`. The config is TOML, saved as UTF-8, "
        "of at most\n1 MB. Paths are relative to it. Unknown keys are refused.",
        *_table("## Top level", Config, tables),
    ]
    for name, model in tables.items():
        title = f"## [{name}.NAME]" if name in _NAMED else f"## [{name}]"
        lines += (
            _table(title, model) if name in _SHARED or not issubclass(model, StageOptions) else [f"\n{title}"]
        )
        for kind in ("relay", "reader") if name == "door" else (name,):
            lines += _stages(kind, registry)
    return "\n".join(lines).replace("\n\n\n", "\n\n").rstrip() + "\n"


if __name__ == "__main__":
    print(reference(installed()), end="")
