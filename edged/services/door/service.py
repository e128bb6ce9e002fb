"""Attaches the configured doors to a node."""

import atexit
import logging
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial

from edged.api import Face, FrameResult, LivenessOptions, Reader, Service, UserError, VisitUpdate
from edged.clock import Clock
from edged.parallel import every
from edged.services.audit import AuditLog
from edged.services.context import NodeContext
from edged.services.door import requests
from edged.services.door.door import Door
from edged.services.door.entrance import DoorContext
from edged.services.door.options import DoorOptions
from edged.services.door.relay import Strike
from edged.services.door.rules import meaning
from edged.services.door.store import DoorStore
from edged.services.fleet.service import Fleet
from edged.services.learning import Learning

log = logging.getLogger(__name__)
CHECK_EVERY_S = 5.0


class Doors(Service):
    def __init__(
        self,
        node: NodeContext,
        options: Mapping[str, DoorOptions],
        liveness: LivenessOptions | None,
        deny_after_s: float,
        audit: AuditLog,
        fleet: Fleet,
        learning: Learning,
        readers: Mapping[str, Reader],
    ) -> None:
        self._node, self._fleet, self._readers = node, fleet, readers
        self._undo = ExitStack()
        with self._undo:
            store = self._undo.enter_context(closing(DoorStore(node.data_dir)))
            node.storage.watch(store.database)
            context = DoorContext(
                node=node.name,
                gallery=node.gallery,
                store=store,
                audit=audit,
                publish=node.publish,
                visit_costs=node.recogniser.lead.matcher.visit_costs,
                is_live=self._liveness(liveness) if liveness else None,
                camera_rate=node.recogniser.decision.false_match_rate,
                deny_after_s=deny_after_s,
                stale=self._stale,
                clock=Clock(),
                faults=node.faults,
                learn=learning.live_look,
                learn_by_pin=learning.proved_by_pin,
            )
            self.doors: dict[str, Door] = {}
            self._undo.callback(self._finish)
            self.doors = {
                name: Door(
                    name,
                    own,
                    node.cameras[own.camera],
                    context,
                    self._strike(name, own),
                    self._reader(name, own),
                )
                for name, own in options.items()
            }
            with suppress(UserError):  # `_check` reports a file that cannot be read.
                self._warn()
            self._check()
            self._undo.callback(every(CHECK_EVERY_S, self._check, "doors"))
            if any(camera.live for camera in node.cameras.values()):  # A recording may be beside a daemon.
                self._serve_requests()
            self._undo = self._undo.pop_all()

    def on_visit(self, update: VisitUpdate) -> None:
        for door in self._watching(update.camera) if update.kind == "ended" else ():
            door.left(update.visit, was_a_visit=bool(update.events))

    def on_frame(self, result: FrameResult) -> None:
        for door in self._watching(result.camera):
            door.see(result)

    def wants_full_rate(self, camera: str, visit: str) -> bool:
        return any(door.full_rate(visit) for door in self._watching(camera))

    def _stale(self, clock_trusted: bool) -> bool:
        """Asked before every grant. Damage raises, which denies."""
        self._node.storage.require_undamaged()
        return self._fleet.stale(clock_trusted)

    def _liveness(self, options: LivenessOptions) -> Callable[[Face], bool]:
        liveness = options.build(self._node.stages)
        return lambda face: face.once("live", partial(liveness.live, face)) >= options.threshold

    def _strike(self, name: str, options: DoorOptions) -> Strike | None:
        if options.relay is None:
            return None
        if options.relay.real and not self._node.cameras[options.camera].live:
            log.warning("Door %s watches a recording: it sends events, and its relay stays still", name)
            return None
        strike = Strike(
            options.relay.build(self._node.stages), partial(self._node.faults.update, f"door {name} relay")
        )
        atexit.register(strike.close)
        self._undo.callback(atexit.unregister, strike.close)
        self._undo.callback(strike.close)
        return strike

    def _reader(self, name: str, options: DoorOptions) -> Reader | None:
        if options.reader is None:
            return None
        if not self._node.cameras[options.camera].live:
            log.warning("Door %s watches a recording: it sends events, and presents no card number", name)
            return None
        return self._readers[name]

    def _serve_requests(self) -> None:
        try:
            self._undo.callback(requests.serve(self._node.data_dir, self.doors).close)
        except OSError as error:
            self._node.faults.report("door requests", f"`edged door open` cannot reach this node: {error}")

    def _finish(self) -> None:
        for door in self.doors.values():
            door.finish()

    def _warn(self) -> None:
        people = self._node.gallery.people()
        for name, door in self.doors.items():
            if not door.has_liveness:
                log.warning("Door %s has no liveness check: a printed photo opens it", name)
            for rule in door.rules.listed():
                if rule.in_config and not (meant := meaning(rule, people)).people:
                    why = meant.problem or "no group or person has that name yet"
                    log.warning("Door %s allows %r, which lets nobody in: %s", name, rule.who, why)

    def _watching(self, camera: str) -> list[Door]:
        return [door for door in self.doors.values() if door.options.camera == camera]

    def _check(self) -> None:
        for name, door in self.doors.items():
            try:
                door.check()
                self._node.faults.update(f"door {name}", door.rules.trouble())
            except UserError as error:
                self._node.faults.update(f"door {name}", f"Door {name} denies everyone. {error}")

    def close(self) -> None:
        self._undo.close()
