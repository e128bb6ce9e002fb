"""A running node: its cameras, gallery, broker connection and services."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import Any

from edged.api import Event, Face, SourceOptions, UserError
from edged.config import Config
from edged.gallery import Gallery, Watchlist
from edged.gallery.database import Damaged
from edged.gallery.ownership import exclusive
from edged.mqtt.publisher import Publisher
from edged.parallel import cores
from edged.pipeline import CameraPipeline, Step
from edged.recognition import Evidence, Recogniser, Verdict
from edged.recognition.calibration import OUTDATED
from edged.runtime.camera import Camera
from edged.runtime.feeds import Live, Recording
from edged.runtime.health import Health
from edged.runtime.outlets import Outlets
from edged.runtime.storage import StorageMonitor
from edged.runtime.tap import Tap
from edged.runtime.turns import Turns
from edged.troubles import Troubles

log = logging.getLogger(__name__)

SERVICES = ("fleet", "door", "web")
_TICK_S = 0.25
UNREADABLE = "(unreadable)"
"""The name in an event that waited in the outbox while the gallery was damaged."""


class Node:
    """Building one checks the config and loads the models. Nothing is opened or served until `start`."""

    def __init__(self, config: Config, *, hang_s: float = 20, trial: bool = False) -> None:
        """A plugin hangs if it takes `hang_s`. A `trial` has only some of the node's real cameras."""
        self.config, self._hang_s, self._trial = config, hang_s, trial
        self.troubles = Troubles()
        self.services: dict[str, Any] = {}
        mqtt = config.mqtt
        self._publisher = Publisher(config, mqtt, self._name_of, self.troubles) if mqtt else None
        self.context = config.context(self._publisher.bus if self._publisher else None)
        self.outlets = Outlets(config, self._publisher, self.troubles)
        self._eager: dict[str, list[Callable[[str], bool]]] = {name: [] for name in config.camera}
        self._cameras = {name: self._camera(name, options) for name, options in config.camera.items()}
        self.recogniser = Recogniser(config, self.context)
        self.gallery = Gallery(config.data_dir, required=False)
        self.storage = StorageMonitor(self.gallery, self.troubles)
        self.watchlist = Watchlist(self.gallery, self.recogniser)
        self._refresh(within_s=2)
        self._turns = Turns(cores())
        self._closing = threading.Event()
        self._undo = ExitStack()
        self._undo.callback(self.gallery.close)
        self._began_s = self._refreshed_s = time.monotonic()

    def __enter__(self) -> "Node":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """End open visits, give the events a moment to leave, and let go of everything."""
        self._closing.set()
        self._undo.close()

    def wait(self, timeout_s: float | None = None) -> bool:
        """Whether, within this time, every source was a recording that ended, and the sinks drained."""
        deadline_s = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        cameras = self._cameras.values()
        for camera in cameras:
            if not camera.done.wait(timeout_s and max(0, deadline_s - time.monotonic())):
                return False
        if not cameras:
            self._closing.wait(timeout_s)
            return False
        while not self.outlets.drained(max(camera.progress_s for camera in cameras)):
            if time.monotonic() > deadline_s:
                return False
            time.sleep(0.01)
        return True

    def publish(self, event: Event) -> None:
        """Send a camera's or a door's event to the broker, the sinks and the listeners."""
        self.outlets.event(event)

    def listen(self, callback: Callable[[Event], None]) -> Callable[[], None]:
        """Hear every event, until the returned function is called."""
        return self.outlets.listen(callback)

    def observe(self, callback: Callable[[str, Step], None]) -> Callable[[], None]:
        """See every step, in its camera's thread, until the returned function is called."""
        return self.outlets.observe(callback)

    def set_eager(self, camera: str, eager: Callable[[str], bool]) -> None:
        """This camera goes first, and keeps looking at a named visit while any `eager(visit id)` holds."""
        self._eager[camera].append(eager)

    def newest(self, camera: str) -> Step | None:
        return self._cameras[camera].newest

    @property
    def failed(self) -> bool:
        """Whether any part of a recording went unexamined, or a sink lost its events."""
        cameras = self._cameras.values()
        return self.outlets.sink_failed or any(camera.failed or camera.feed.failed for camera in cameras)

    @property
    def progress_s(self) -> float:
        """The monotonic time since which every pipeline, and the gallery's watcher, has moved on."""
        working = [camera.progress_s for camera in self._cameras.values() if not camera.done.is_set()]
        return min([self._refreshed_s, *working])

    def health(self) -> Health:
        publisher = self._publisher
        return Health(
            node=self.config.node,
            uptime_s=time.monotonic() - self._began_s,
            people=len(self.watchlist.index.people),
            broker=publisher.bus.ready.is_set() if publisher else None,
            outbox=len(publisher.outbox) if publisher else 0,
            dropped=self.outlets.dropped,
            cameras={name: camera.health() for name, camera in self._cameras.items()},
            troubles=self.troubles.current(),
        )

    def _name_of(self, person_id: str) -> str | None:
        try:
            person = self.gallery.get(person_id)
        except Damaged:  # Else the outbox would hold back every later event too.
            return UNREADABLE
        return person.name if person else None

    def _camera(self, name: str, options: SourceOptions) -> Camera:
        try:
            source = options.build(self.context)
        except UserError as error:
            raise UserError(f"camera.{name}: {error}") from None
        eager = self._eager[name]

        def judge(face: Face, evidence: Evidence) -> Verdict:
            with self._turns.take(urgent=bool(eager)):
                return self.watchlist.judge(face, evidence)

        def build() -> CameraPipeline:
            return CameraPipeline(
                node=self.config.node,
                camera=name,
                source=options,
                visits=self.config.visit,
                detector=self.recogniser.detector(),
                judge=judge,
                matchers=list(self.config.matcher),
                eager=lambda visit: any(wants(visit) for wants in eager),
            )

        return Camera(
            name,
            options,
            (Live if options.live else Recording)(name, options, source, self.troubles),
            build=build,
            on_step=partial(self.outlets.step, name),
            on_event=self.publish,
            troubles=self.troubles,
            hang_s=self._hang_s,
        )

    def _start(self) -> None:
        config, undo, publisher = self.config, self._undo, self._publisher
        # A recording moves no relay and ends by itself, so it may be played beside a daemon.
        if not config.camera or any(options.live for options in config.camera.values()):
            undo.enter_context(exclusive(config.data_dir))
        for warning in self.recogniser.warnings:
            log.warning("%s", warning)
        if self.recogniser.fusion.outdated:
            self.troubles.report("calibration", OUTDATED)
        if publisher:
            undo.callback(publisher.close)
            publisher.start(forget_other_cameras=not self._trial)
        undo.callback(self.outlets.close, within_s=0.7)
        self.outlets.start(self.context, self._hang_s)
        if config.metrics:
            undo.callback(import_module("edged.runtime.metrics").serve(self, config.metrics))
        if not all(options.live for options in config.camera.values()):
            # A recording waits for nobody, so be ready for its first frame.
            self._refresh()
            if publisher:
                publisher.bus.tried.wait(5)
        threading.Thread(target=self._follow_gallery, name="gallery", daemon=True).start()
        for name in SERVICES:
            if getattr(config, name):
                self.services[name] = import_module(f"edged.{name}.service").start(self)
                undo.callback(self._close_service, name)
        self.storage.start()
        undo.callback(self.storage.close)
        feeds = {name: camera.feed for name, camera in self._cameras.items()}
        undo.callback(Tap(config, {n: feed for n, feed in feeds.items() if isinstance(feed, Live)}).close)
        undo.callback(self._stop_cameras)
        for feed in feeds.values():
            feed.start()
        self._tell_broker()
        for camera in self._cameras.values():
            camera.start()
        supervisor = threading.Thread(target=self._supervise, name="supervisor", daemon=True)
        supervisor.start()
        undo.callback(supervisor.join, 0.2)

    def _close_service(self, name: str) -> None:
        with self.troubles.contained(name):
            self.services[name].close()

    def _stop_cameras(self) -> None:
        deadline_s = time.monotonic() + 0.8
        for camera in self._cameras.values():
            camera.feed.close()
        for camera in self._cameras.values():
            if not camera.done.wait(max(0, deadline_s - time.monotonic())):
                camera.abandon()
        for camera in self._cameras.values():
            if isinstance(camera.feed, Live):
                camera.feed.join(max(0, deadline_s - time.monotonic()))

    def _refresh(self, within_s: float | None = None) -> None:
        try:
            self.watchlist.refresh(within_s)
        except Damaged:  # Whoever it was, they may have been removed since. The storage monitor reports it.
            self.watchlist.clear()

    def _follow_gallery(self) -> None:
        while not self._closing.wait(0 if self.watchlist.behind else _TICK_S):
            try:
                self._refresh(within_s=0.5)
            except Exception as error:  # noqa: BLE001 - the last good index serves meanwhile
                if not self._closing.wait(1):
                    self.troubles.report("gallery", f"cannot follow its changes: {error}", for_s=5)
            self._refreshed_s = time.monotonic()

    def _supervise(self) -> None:
        while not self._closing.wait(_TICK_S):
            with self.troubles.contained("supervisor"):
                for camera in self._cameras.values():
                    camera.check()
                self.outlets.check()
                if time.monotonic() - self._refreshed_s > self._hang_s:
                    self.troubles.report("gallery", "a plugin hangs while making a template", for_s=1)
                self._tell_broker()

    def _tell_broker(self) -> None:
        if publisher := self._publisher:
            health = self.health()
            for name, camera in health.cameras.items():
                if self._cameras[name].feed.online is not None:
                    publisher.camera_state(name, camera.online, occupied=camera.visits > 0)
            summary = {"ok": health.ok, "troubles": health.troubles}
            publisher.health(summary | {"people": health.people, "dropped": health.dropped})
