"""A running node: its cameras, gallery, broker connection and services."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, TypeVar, cast

from edged.api import FrameResult, Service, SinkOptions, SourceOptions, UserError
from edged.calibration.store import OUTDATED
from edged.config import Config
from edged.config.profiles import CLASSIC, CLASSIC_LIMIT, described, profile_of
from edged.gallery import Gallery, GalleryIndex
from edged.health import Faults, Health
from edged.parallel import cores, every
from edged.recognition import Index, Recogniser
from edged.registry import installed
from edged.runtime.bus import EventBus
from edged.runtime.camera import Camera, InferenceSlots
from edged.runtime.feeds import Live, Recording
from edged.runtime.frame_server import FrameServer
from edged.runtime.readers import Readers
from edged.services.audit import Audit
from edged.services.context import NodeContext
from edged.services.fleet.service import Fleet
from edged.services.history.review import Review
from edged.services.history.service import History
from edged.services.learning import Learning
from edged.services.metrics import Metrics
from edged.services.self_check.service import SelfCheck
from edged.services.sinks import SinkQueue, destinations
from edged.services.storage import StorageMonitor
from edged.services.visitors import Visitors
from edged.storage.database import Damaged
from edged.storage.files import exclusive
from edged.visits.pipeline import CameraPipeline

if TYPE_CHECKING:  # A node imports these only if its config has them, and so starts sooner.
    from edged.services.door.service import Doors
    from edged.services.mqtt.publisher import Publisher
    from edged.services.web.service import Web

log = logging.getLogger(__name__)

S = TypeVar("S", bound=Service)
_BROKER_PATIENCE_S = 10
_TICK_S = 0.25
UNREADABLE = "(unreadable)"
"""The name in an event that waited in the outbox while the gallery was damaged."""


class Node:
    """Building one checks the config and loads the models. Nothing is opened or served until `start`."""

    def __init__(self, config: Config, *, hang_s: float = 20, trial: bool = False) -> None:
        """A plugin hangs if it takes `hang_s`. A `trial` has only some of the node's real cameras."""
        self.config, self._hang_s, self._trial = config, hang_s, trial
        self.faults = Faults()
        self._publisher = self._mqtt_publisher()
        self._link = self._publisher.bus if self._publisher else None
        self.context = config.context(self._link)
        self.bus = EventBus(self.faults)
        self._sinks: list[SinkQueue] = []
        self.doors: Doors | None = None
        self.web: Web | None = None
        self._readers, self._owns_readers = Readers(), True
        self._listening: dict[str, Service] = {}
        """Sources that are services too, by camera."""
        self._cameras = {name: self._camera(name, options) for name, options in config.camera.items()}
        self.recogniser = Recogniser(config, self.context)
        self.gallery = Gallery(config.data_dir, required=False)
        self.storage = StorageMonitor(self.gallery, self.faults)
        self.gallery_index = GalleryIndex(self.gallery, self.recogniser)
        self._refresh(within_s=2)
        live = {name for name, options in config.camera.items() if options.live}
        self.self_check = SelfCheck(self.gallery_index, self.faults, config.self_check, live)
        self._slots = InferenceSlots(cores())
        self._closing = threading.Event()
        self._undo = ExitStack()
        self._undo.callback(self.gallery.close)
        self._began_s = self._refreshed_s = time.monotonic()

    def __enter__(self) -> "Node":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, readers: Readers | None = None) -> None:
        """Whoever gives it `readers` closes them, and can hand them on to the next node."""
        if readers:
            self._readers, self._owns_readers = readers, False
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """End open visits, give the events a moment to leave, and let go of everything."""
        self._closing.set()
        if self._owns_readers:  # First, so that a card that awaits its answer still gets into the log.
            self._readers.close()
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
        while not self._drained(max(camera.progress_s for camera in cameras)):
            if time.monotonic() > deadline_s:
                return False
            time.sleep(0.01)
        return True

    def _drained(self, since_s: float) -> bool:
        """Whether all has gone out that is going to, given that nothing new came after `since_s`."""
        if not all(sink.idle or sink.stuck for sink in self._sinks):
            return False
        if not self._publisher or not (outbox := self._publisher.outbox):
            return True
        return time.monotonic() - max(since_s, outbox.moved_s) > _BROKER_PATIENCE_S

    def newest(self, camera: str) -> FrameResult | None:
        """For someone who is watching, so it keeps the camera awake."""
        self._cameras[camera].feed.watched()
        return self._cameras[camera].newest

    @property
    def failed(self) -> bool:
        """Whether any part of a recording went unexamined, or a sink lost its events."""
        lost = any(sink.dropped or sink.stuck for sink in self._sinks)
        return lost or any(camera.failed or camera.feed.failed for camera in self._cameras.values())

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
            people=len(self.gallery_index.index.people),
            broker=publisher.bus.ready.is_set() if publisher else None,
            outbox=len(publisher.outbox) if publisher else 0,
            dropped=sum(sink.dropped for sink in self._sinks)
            + (publisher.outbox.dropped if publisher else 0),
            cameras={name: camera.health() for name, camera in self._cameras.items()},
            troubles=self.faults.current(),
            strangers=self.self_check.summary,
        )

    @property
    def _only_recordings(self) -> bool:
        cameras = self.config.camera.values()
        return bool(cameras) and not any(camera.live for camera in cameras)

    def _mqtt_publisher(self) -> "Publisher | None":
        config = self.config
        if not config.mqtt:
            return None
        from edged.services.mqtt.publisher import Publisher

        return Publisher(
            config.mqtt, config.node, config.data_dir, config.camera, config.door, self._name_of, self.faults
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
        if isinstance(source, Service):
            self._listening[name] = source
        at_a_door = any(door.camera == name for door in self.config.door.values())

        @contextmanager
        def index() -> Iterator[Index]:
            with self._slots.take(urgent=at_a_door):
                yield self.gallery_index.index

        def build() -> CameraPipeline:
            return CameraPipeline(
                node=self.config.node,
                camera=name,
                source=options,
                visits=self.config.visit,
                recogniser=self.recogniser,
                index=index,
                full_rate=partial(self.bus.wants_full_rate, name),
            )

        return Camera(
            name,
            options,
            Live(name, options, source, self.faults, may_sleep=not at_a_door)
            if options.live
            else Recording(name, options, source, self.faults),
            build=build,
            bus=self.bus,
            faults=self.faults,
            hang_s=self._hang_s,
        )

    def _start(self) -> None:
        config, undo, publisher = self.config, self._undo, self._publisher
        # A recording moves no relay and ends by itself, so it may be played beside a daemon.
        if not self._only_recordings:
            undo.enter_context(exclusive(config.data_dir))
        limit = f"; {CLASSIC_LIMIT}" if profile_of(config) == CLASSIC else ""
        log.info("Profile: %s%s.", described(config), limit)
        for warning in self.recogniser.warnings:
            log.warning("%s", warning)
        if self.recogniser.fusion.outdated:
            self.faults.report("calibration", OUTDATED)
        self._start_outputs()
        if not all(options.live for options in config.camera.values()):
            # A recording waits for nobody, so be ready for its first frame.
            self._refresh()
            if publisher:
                publisher.bus.tried.wait(5)
        threading.Thread(target=self._follow_gallery, name="gallery", daemon=True).start()
        self._start_services()
        self.storage.start()
        undo.callback(self.storage.close)
        feeds = {name: camera.feed for name, camera in self._cameras.items()}
        undo.callback(
            FrameServer(config, {n: feed for n, feed in feeds.items() if isinstance(feed, Live)}).close
        )
        undo.callback(self._stop_cameras)
        for feed in feeds.values():
            feed.start()
        self._tell_broker()
        for camera in self._cameras.values():
            camera.start()
        undo.callback(every(_TICK_S, self._supervise, "supervisor"))

    def _start_outputs(self) -> None:
        """MQTT subscribes first, so that whatever a sink has shown is safe in the outbox."""
        config, sinks = self.config, self.config.sink
        if self._publisher:
            self._add("mqtt", self._publisher).start(forget_other_cameras=not self._trial)
        elif not sinks and (default := installed().default(SinkOptions.kind)):
            sinks = {default.use: cast(SinkOptions, default())}
        recordings = {name for name, camera in config.camera.items() if not camera.live}
        self._undo.callback(self._flush, within_s=0.7)
        for name, options in sinks.items():
            for label, sink in destinations(name, options.build(self.context)).items():
                queue = SinkQueue(label, sink, self.faults, self._hang_s, recordings)
                self._sinks.append(self._add(f"sink {label}", queue))

    def _flush(self, within_s: float) -> None:
        deadline_s = time.monotonic() + within_s
        if self._publisher:
            self._publisher.flush(within_s)
        for sink in self._sinks:
            sink.join(max(0.05, deadline_s - time.monotonic()))

    def _start_services(self) -> None:
        """A service's needs are its arguments, so the type checker keeps them in order."""
        config = self.config
        node = NodeContext(
            name=config.node,
            data_dir=config.data_dir,
            cameras=config.camera,
            stages=self.context,
            gallery=self.gallery,
            gallery_index=self.gallery_index,
            recogniser=self.recogniser,
            storage=self.storage,
            faults=self.faults,
            publish=self.bus.event,
            health=self.health,
            newest=self.newest,
        )
        if config.mqtt and self._publisher:
            from edged.services.mqtt.people import LastSeen

            self._add("last seen", LastSeen(node, self._publisher, config.mqtt.people))
        for name, source in self._listening.items():
            self._add(f"source {name}", source)
        if config.metrics:
            self._add("metrics", Metrics(node, config.metrics, self.bus.counts))
        open_log = self._add("audit", Audit(node, config.audit)).log
        self.fleet = self._add("fleet sync", Fleet(node, config.fleet, self._link, open_log))
        if config.door or config.web:
            audit = open_log()
        if config.visitors and not self._trial and all(camera.live for camera in config.camera.values()):
            self._add("visitors", Visitors(self.gallery, self.faults, config.visitors, self.fleet.stale))
        # A recording obeys the site's tightening, and has no say in it.
        if not self._only_recordings:
            self._add("self-check trials", self.self_check).start()
        door_rates = [(door.camera, door.false_match_rate) for door in config.door.values()]
        learning = self._add("learning", Learning(node, config.learning, door_rates))
        live = {name: door for name, door in config.door.items() if config.camera[door.camera].live}
        readers = self._readers.update(
            {n: door.reader for n, door in live.items() if door.reader}, self.context
        )
        if config.door:
            from edged.services.door.service import Doors

            deny_after_s = config.visit.unknown_after_s
            doors = Doors(
                node, config.door, config.liveness, deny_after_s, audit, self.fleet, learning, readers
            )
            self.doors = self._add("doors", doors)
        watched = self.doors.doors if self.doors else {}
        keep_unknown_h = config.web.keep_unknown_h if config.web else None
        self.history = self._add("history", History(node, config.history, keep_unknown_h, watched.values()))
        review = self._add("review", Review(node, self.history))
        if config.web:
            from edged.services.web.service import Web  # It needs an extra, and is slow to import.

            web = Web(node, config.web, watched, audit, self.history, review, self.fleet)
            self.web = self._add("console", web)
        for name, options in config.service.items():
            self._add(f"service {name}", options.build(self.context))

    def _add(self, name: str, service: S) -> S:
        def close() -> None:
            with self.faults.contained(name):
                service.close()

        self._undo.callback(close)
        self.bus.subscribe(name, service)
        return service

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
            self.gallery_index.refresh(within_s)
        except Damaged:  # Whoever it was, they may have been removed since. The storage monitor reports it.
            self.gallery_index.clear()

    def _follow_gallery(self) -> None:
        while not self._closing.wait(0 if self.gallery_index.behind else _TICK_S):
            try:
                self._refresh(within_s=0.5)
            except Exception as error:  # noqa: BLE001 - the last good index serves meanwhile
                if not self._closing.wait(1):
                    self.faults.report("gallery", f"cannot follow its changes: {error}", for_s=5)
            self._refreshed_s = time.monotonic()

    def _supervise(self) -> None:
        with self.faults.contained("supervisor"):
            for camera in self._cameras.values():
                camera.check()
            for sink in self._sinks:
                sink.check()
            if time.monotonic() - self._refreshed_s > self._hang_s:
                self.faults.report("gallery", "a plugin hangs while making a template", for_s=1)
            self._tell_broker()

    def _tell_broker(self) -> None:
        if publisher := self._publisher:
            health = self.health()
            for name, camera in health.cameras.items():
                if self._cameras[name].feed.online is not None:
                    publisher.camera_state(name, camera.online, occupied=camera.visits > 0)
            summary = {"ok": health.ok, "troubles": health.troubles}
            strangers = asdict(health.strangers) if health.strangers else None
            if strangers:  # A retained message would keep a name after its person was removed.
                del strangers["look_alikes"]
            counts = {"people": health.people, "dropped": health.dropped, "strangers": strangers}
            publisher.health(summary | counts)
