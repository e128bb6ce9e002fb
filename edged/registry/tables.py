"""Checks the config tables that stages define, with messages that name the key and the nearest valid name."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, PlainValidator, ValidationError, ValidationInfo

from edged.api import StageOptions, UserError
from edged.registry import Registry, installed, suggestion

Key = tuple[str | int, ...]
Problem = tuple[Key, str]


class Problems(ValueError):
    """Several faults inside one table, each with its own key."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("; ".join(f"{'.'.join(map(str, key))}: {text}" for key, text in problems))
        self.problems = problems

    @staticmethod
    def under(key: Key, error: Exception) -> list[Problem]:
        if isinstance(error, Problems):
            return [(key + inner, text) for inner, text in error.problems]
        return [(key, str(error))]


def model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(model_in, get_args(annotation))), None)


def _keys_beside(key: Key, model: type[BaseModel]) -> list[str]:
    for part in key[:-1]:
        if isinstance(part, str) and part in model.model_fields:
            model = model_in(model.model_fields[part].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def describe(error: ValidationError, model: type[BaseModel], also_valid: Sequence[str] = ()) -> list[Problem]:
    problems: list[Problem] = []
    for detail in error.errors():
        key = tuple(part for part in detail["loc"] if part != "[key]")
        if detail["type"] == "extra_forbidden":
            valid = [*_keys_beside(key, model), *also_valid]
            problems.append((key, f"unknown key; {suggestion(str(key[-1]), valid)}"))
        elif detail["type"] == "value_error":
            problems += Problems.under(key, detail["ctx"]["error"])
        elif detail["type"] == "missing":
            problems.append((key, "this is required"))
        elif detail["type"] in ("model_type", "dict_type"):
            problems.append((key, "this should be a table"))
        elif detail["type"] in ("tuple_type", "list_type"):
            problems.append((key, "this should be a list, in square brackets"))
        else:
            problems.append((key, detail["msg"]))
    return problems


def _topic_safe(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError("use 1 to 64 letters, digits, '-' and '_': this name goes into MQTT topics")
    return name


Name = Annotated[str, AfterValidator(_topic_safe)]


def _stage(kind: str, table: object, default_use: str | None, info: ValidationInfo) -> StageOptions:
    if isinstance(table, StageOptions):
        return table
    if not isinstance(table, dict):
        raise ValueError("this should be a table")
    registry: Registry = (info.context or {}).get("registry") or installed()
    settings = dict(table)
    if default_use is None and (default := registry.default(kind)):
        default_use = default.use
    use = settings.pop("use", default_use)
    try:
        if use is not None:
            stage = registry.find(kind, str(use))
        elif kind != "camera":
            raise UserError(f"needs `use`: one of {', '.join(s.use for s in registry.of_kind(kind))}")
        else:  # Without a url, any source can say what is missing or misspelt.
            stage = (
                registry.source_for(str(settings["url"])) if "url" in settings else registry.of_kind(kind)[0]
            )
    except UserError as error:
        unknown = use is not None and all(stage.use != use for stage in registry.of_kind(kind))
        hint = " (a table with a name of your own needs `use`)" * (unknown and "use" not in table)
        raise ValueError(f"{error}{hint}") from None
    try:
        return stage.model_validate(settings, context=info.context)
    except ValidationError as error:
        raise Problems(describe(error, stage, also_valid=["use"])) from None


def stage_table(kind: str) -> PlainValidator:
    """Validates a table such as [detector] with the options of the stage that it names."""
    return PlainValidator(lambda table, info: _stage(kind, table, None, info))


def stage_tables(kind: str, check_name: Callable[[str], str] = _topic_safe) -> PlainValidator:
    """Validates tables such as [matcher.NAME], where `use` defaults to the name (for cameras, by the url)."""

    def validate(tables: object, info: ValidationInfo) -> dict[str, Any]:
        if not isinstance(tables, dict) or not all(
            isinstance(t, dict | StageOptions) for t in tables.values()
        ):
            raise ValueError(f"each {kind} needs a table with a name, as in [{kind}.NAME]")
        stages, problems = {}, []
        for name, table in tables.items():
            try:
                stages[check_name(name)] = _stage(kind, table, None if kind == "camera" else name, info)
            except ValueError as error:
                problems += Problems.under((name,), error)
        if problems:
            raise Problems(problems)
        return stages

    return PlainValidator(validate)
