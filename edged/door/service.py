"""Attaches the configured doors to a node."""

import atexit
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from edged.api import Event, Face, UserError
from edged.config.door import DoorOptions
from edged.door.audit import AuditLog
from edged.door.clock import Clock
from edged.door.door import Door, Site
from edged.door.rules import meaning
from edged.door.store import DoorStore
from edged.door.strike import Strike
from edged.gallery.database import expect
from edged.pipeline import Step
from edged.runtime import Node

log = logging.getLogger(__name__)
CHECK_EVERY_S = 5.0
PRUNE_EVERY_S = 3600.0


class Doors:
    def __init__(self, node: Node, clock: Clock) -> None:
        self._node, self._clock = node, clock
        self._stopped = threading.Event()
        self._pruned_s = -PRUNE_EVERY_S
        self._undo = ExitStack()
        with self._undo:
            self.audit = AuditLog(node.gallery, clock.now)
            self._undo.callback(self.audit.close)
            with suppress(UserError):  # The first release left no other sign that the file has existed.
                if self.audit.was_pruned():
                    expect(node.config.data_dir / "doors.db")
            self.store = DoorStore(node.config.data_dir)
            self._undo.callback(self.store.close)
            for part in (self.audit, self.store):
                node.storage.watch(part.database)
            self.doors = self._build()
            self._attach()
            self._undo = self._undo.pop_all()

    def _build(self) -> dict[str, Door]:
        node, config = self._node, self._node.config
        site = Site(
            node=config.node,
            gallery=node.gallery,
            store=self.store,
            audit=self.audit,
            publish=node.publish,
            is_live=self._liveness(),
            enrolled=lambda: len(node.watchlist.index.people),
            camera_rate=config.decision.false_match_rate,
            deny_after_s=config.visit.unknown_after_s,
            stale=self._stale,
            clock=self._clock,
            troubles=node.troubles,
        )
        return {
            name: Door(name, options, config.camera[options.camera], site, self._strike(name, options))
            for name, options in config.door.items()
        }

    def _stale(self, clock_trusted: bool) -> bool:
        """Asked before every grant. Damage raises, which denies."""
        self._node.storage.require_undamaged()
        fleet = self._node.services.get("fleet")
        return bool(fleet and fleet.stale(clock_trusted))

    def _liveness(self) -> Callable[[Face], bool]:
        options = self._node.config.liveness
        if options is None or not self._node.config.door:
            return lambda face: True
        liveness = options.build(self._node.context)
        return lambda face: face.once("live", partial(liveness.live, face)) >= options.threshold

    def _strike(self, name: str, options: DoorOptions) -> Strike | None:
        if options.relay is None:
            return None
        if options.relay.real and not self._node.config.camera[options.camera].live:
            log.warning("Door %s watches a recording: it sends events, and its relay stays still", name)
            return None
        strike = Strike(options.relay.build(self._node.context), partial(self._trouble, f"door {name} relay"))
        atexit.register(strike.close)
        self._undo.callback(atexit.unregister, strike.close)
        self._undo.callback(strike.close)
        return strike

    def _attach(self) -> None:
        for camera in {door.options.camera for door in self.doors.values()}:
            self._node.set_eager(camera, partial(self._eager, camera))
        self._undo.callback(self._node.observe(self._see))
        self._undo.callback(self._node.listen(self._hear))
        with suppress(UserError):  # `_check` reports a file that cannot be read.
            self._warn()
        self._check()
        keeper = threading.Thread(target=self._keep, name="doors", daemon=True)
        keeper.start()
        self._undo.callback(keeper.join)
        self._undo.callback(self._stopped.set)

    def _warn(self) -> None:
        people = self._node.gallery.people()
        for name, door in self.doors.items():
            if self._node.config.liveness is None:
                log.warning("Door %s has no liveness check: a printed photo opens it", name)
            for rule in door.rules.listed():
                if rule.in_config and not (meant := meaning(rule, people)).people:
                    why = meant.problem or "no group or person has that name yet"
                    log.warning("Door %s allows %r, which lets nobody in: %s", name, rule.who, why)

    def _watching(self, camera: str) -> list[Door]:
        return [door for door in self.doors.values() if door.options.camera == camera]

    def _eager(self, camera: str, visit: str) -> bool:
        return any(door.eager(visit) for door in self._watching(camera))

    def _see(self, camera: str, step: Step) -> None:
        for door in self._watching(camera):
            door.see(step)

    def _hear(self, event: Event) -> None:
        if event.event_type == "left":
            for door in self._watching(event.camera):
                door.left(event.visit)

    def _trouble(self, key: str, text: str | None) -> None:
        if text:
            self._node.troubles.report(key, text)
        else:
            self._node.troubles.clear(key)

    def _keep(self) -> None:
        while not self._stopped.wait(CHECK_EVERY_S):
            self._check()

    def _check(self) -> None:
        for name, door in self.doors.items():
            try:
                door.check()
                self._trouble(f"door {name}", door.rules.trouble())
            except UserError as error:
                self._trouble(f"door {name}", f"Door {name} denies everyone. {error}")
        try:
            if self._clock.monotonic_s() - self._pruned_s >= PRUNE_EVERY_S:
                self.audit.prune(self._node.config.audit.keep_days)
                self._pruned_s = self._clock.monotonic_s()
            self._trouble("audit", None)
        except UserError as error:
            self._trouble("audit", str(error))

    def close(self) -> None:
        self._undo.close()


def start(node: Node) -> Doors:
    return Doors(node, Clock())
