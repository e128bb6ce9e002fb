"""Turns validation errors into messages that name the key and the nearest valid name."""

from collections.abc import Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from edged.registry import suggestion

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
        else:
            problems.append((key, detail["msg"]))
    return problems
