"""Finds the installed stages."""

import difflib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from edged.api import DetectorOptions, SourceOptions, StageOptions, UserError


class _Hooks:
    @pluggy.HookspecMarker("edged")
    def edged_stages(self) -> list[type[StageOptions]]:
        """The option classes of a plugin's stages."""
        raise NotImplementedError


def suggestion(word: str, valid: Iterable[str]) -> str:
    names = sorted(valid)
    nearest = difflib.get_close_matches(word.lower(), names, n=1, cutoff=0.5)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names) or 'nothing'}"


class Registry:
    """Stages by kind and name. A plugin that fails to load matters only to a config that needs it."""

    def __init__(self, extra_plugins: Iterable[object] = ()) -> None:
        self.stages: list[type[StageOptions]] = []
        self.failures: dict[str, str] = {}
        self._manager = pluggy.PluginManager("edged")
        self._manager.add_hookspecs(_Hooks)
        for point in entry_points(group="edged"):
            try:
                self._add(point.load())
            except Exception as error:  # noqa: BLE001 - other people's code
                self.failures[point.value] = f"{type(error).__name__}: {error}"
        for plugin in extra_plugins:
            self._add(plugin)

    def _add(self, plugin: object) -> None:
        # One at a time, so that a hook that raises takes no other plugin with it.
        self._manager.register(plugin)
        try:
            for stages in self._manager.hook.edged_stages():
                self.stages += [stage for stage in stages if stage.kind and stage.use]
        finally:
            self._manager.unregister(plugin)

    def of_kind(self, kind: str) -> list[type[StageOptions]]:
        return [stage for stage in self.stages if stage.kind == kind]

    def find(self, kind: str, use: str) -> type[StageOptions]:
        found = [stage for stage in self.of_kind(kind) if stage.use == use]
        if len(found) > 1:
            modules = " and ".join(stage.__module__ for stage in found)
            raise UserError(f"the {kind} {use!r} is defined by both {modules}; uninstall one")
        if not found:
            hint = suggestion(use, (stage.use for stage in self.of_kind(kind)))
            raise UserError(f"no {kind} named {use!r}; {hint}{self._failure_notes()}")
        return found[0]

    def default(self, kind: str) -> type[StageOptions] | None:
        return next((stage for stage in self.of_kind(kind) if stage.default), None)

    def profiles(self) -> dict[str, dict[str, Any]]:
        """The config tables of each named profile."""
        return {
            name: {"detector": {"use": stage.use}, "matcher": {use: {} for use in matchers}}
            for stage in self.stages
            if issubclass(stage, DetectorOptions)
            for name, matchers in stage.profiles_offered.items()
        }

    def source_for(self, url: str) -> type[StageOptions]:
        for stage in self.stages:
            if issubclass(stage, SourceOptions) and stage.accepts(url):
                return stage
        raise UserError(
            f"no source can read this kind of url; `edged plugins` lists them{self._failure_notes()}"
        )

    def _failure_notes(self) -> str:
        return "".join(f" (the plugin {name} failed to load: {why})" for name, why in self.failures.items())


@cache
def installed() -> Registry:
    return Registry()
