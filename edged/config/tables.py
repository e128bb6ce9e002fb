"""Field types for tables that a plugin defines, and for the names that users give to things."""

import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, PlainValidator, ValidationError, ValidationInfo

from edged.api import StageOptions, UserError
from edged.config.problems import Problems, describe
from edged.registry import Registry, installed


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
        raise ValueError(str(error)) from None
    try:
        return stage.model_validate(settings, context=info.context)
    except ValidationError as error:
        raise Problems(describe(error, stage, also_valid=["use"])) from None


def stage_table(kind: str, default_use: str | None = None) -> PlainValidator:
    """Validates a table such as [detector] with the options of the stage that it names."""
    return PlainValidator(lambda table, info: _stage(kind, table, default_use, info))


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
