"""A door's empty scene: learning it, keeping it, and asking whether it shows around a head."""

import hashlib
import logging
import threading
from collections.abc import Sequence
from enum import Enum
from pathlib import Path

import numpy as np

from edged.api import Box, Frame, Pixels, UserError
from edged.services.door.backdrop import (
    BITS,
    COLUMNS,
    ROWS,
    Backdrop,
    Mask,
    around,
    moves_as_one,
    shrink,
    shrink_box,
)
from edged.storage.files import replacing

log = logging.getLogger(__name__)

FIRST_S = 2.0
"""How long the first scene must stay still, with nobody near."""
CHANGE_S = 180.0
"""The same for any later change. Were a small one taken sooner, a replay could be slid in by steps."""
SAMPLE_S = 2.0
FIRST_SAMPLE_S = 0.25
MAX_STEP_S = 5.0
"""Time in which no frames came does not count as watched."""
UPSET_S = 15.0
"""A candidate outlasts a van or a cloud that hides it for this long."""
REPORT_AFTER_S = 30.0
MOVED_WITHIN_S = 1.0
MAX_BACKDROPS = 12
STEADY_SHARE = 0.7
"""A block is learned if it was the same in this share of the samples, which leaves out whatever moves."""
SAME_SHARE = 0.85
CLOSE_SHARE = 0.3
"""With less of the view left than this, the likeliest reason that no scene shows is a person too close."""

_HEADER = b"edged scene 1\n"
_RECORD = np.dtype(
    [
        ("bits", "u1", (ROWS, COLUMNS, BITS // 8)),
        ("contrast", "<f4", (ROWS, COLUMNS)),
        ("detailed", "?", (ROWS, COLUMNS)),
    ]
)
BARE = "the wall behind is too bare to tell a person from a picture that fills the view"
BARE_FIX = "hang something patterned on both sides at head height, or turn the camera"


class Surroundings(Enum):
    OWN = "own"
    OTHER = "other"
    HIDDEN = "hidden"
    """The person is too close."""
    UNKNOWN = "unknown"
    """There is no scene to compare with yet."""
    DAMAGED = "damaged"


class SceneFile:
    def __init__(self, data_dir: Path, door: str) -> None:
        self.path = data_dir / f"scene-{door}.bin"
        self.relearn = f"run `edged door learn {door}` while nobody is in view"

    def read(self) -> list[Backdrop]:
        """The latest first. Empty if none is stored."""
        try:
            data = self.path.read_bytes()
        except FileNotFoundError:
            return []
        except OSError as error:
            raise UserError(f"Cannot read {self.path}: {error.strerror}") from error
        body = data[len(_HEADER) : -hashlib.sha256().digest_size]
        if data != _sealed(body):
            raise UserError(f"{self.path} is damaged")
        return [
            Backdrop(np.unpackbits(record["bits"], axis=2) > 0, record["contrast"], record["detailed"])
            for record in np.frombuffer(body, _RECORD)
        ]

    def write(self, backdrops: Sequence[Backdrop]) -> None:
        records = [(np.packbits(one.bits, axis=2), one.contrast, one.detailed) for one in backdrops]
        with replacing(self.path) as file:
            file.write(_sealed(np.array(records, _RECORD).tobytes()))

    def remove(self) -> None:
        """A running door notices, and learns its scene afresh."""
        try:
            self.path.unlink(missing_ok=True)
        except OSError as error:
            raise UserError(f"Cannot remove {self.path}: {error.strerror}") from error


def _sealed(body: bytes) -> bytes:
    return _HEADER + body + hashlib.sha256(body).digest()


class _Candidate:
    """What the camera has shown of late with nobody near."""

    def __init__(self, seen: Backdrop, familiar: bool) -> None:
        self._first, self.familiar = seen, familiar
        self._samples, self._votes = 0, np.zeros((ROWS, COLUMNS))
        self.steady_s = self.upset_s = 0.0

    def add(self, seen: Backdrop, step_s: float) -> None:
        first = self._first
        matching = first.matching(seen)
        # Sensor noise never repeats, so a noisy wall counts as steady by its unchanged contrast.
        alike = abs(seen.contrast - first.contrast) < first.contrast / 2
        if (matching | alike | first.still_plain(seen)).mean() < 0.6:
            self.upset_s += step_s
            return
        self._samples, self.steady_s, self.upset_s = self._samples + 1, self.steady_s + step_s, 0.0
        self._votes += matching & seen.detailed

    def backdrop(self) -> Backdrop:
        return self._first.only(self._votes >= STEADY_SHARE * self._samples)


class Scene:
    """Holds a backdrop for each light in which the doorway has been seen. Timed by the frames alone."""

    def __init__(self, door: str, file: SceneFile | None) -> None:
        """Without a `file`, as for a recording, nothing is read or stored."""
        self._door, self._file = door, file
        self._lock = threading.RLock()
        self._backdrops: list[Backdrop] = []
        self._candidate: _Candidate | None = None
        self._damage = self._unsaved = ""
        self._sampled_s: float | None = None
        self._lost_s = 0.0
        self._last_look: tuple[float, Pixels, Box] | None = None
        try:
            self._backdrops = file.read() if file else []
        except UserError as error:
            self._damage = str(error)
        self._on_disk = bool(self._backdrops or self._damage)

    @property
    def known(self) -> bool:
        return bool(self._backdrops)

    def watch(self, frame: Frame, faces: Sequence[Box], near: bool) -> None:
        """Takes every frame, and looks at few. `near`: whether one of the faces is at the door."""
        with self._lock:
            now_s = frame.monotonic_s
            if near and self._candidate and not self._candidate.familiar:
                self._candidate = None
            step_s = now_s - (now_s if self._sampled_s is None else self._sampled_s)
            if self._sampled_s is not None and 0 <= step_s < (SAMPLE_S if self.known else FIRST_SAMPLE_S):
                return
            self._sampled_s, step_s = now_s, min(max(step_s, 0), MAX_STEP_S)
            self._notice_removal()
            if not self.known:
                self._lost_s += step_s
            if not near and not self._damage:
                self._last_look = None
                clear = around(shrink_box(face, frame.luma) for face in faces)
                self._sample(Backdrop.of(shrink(frame.luma)), clear, step_s)

    def _sample(self, seen: Backdrop, clear: Mask, step_s: float) -> None:
        shown = self._shown(seen, clear)
        if shown:
            self._lost_s = 0.0
            self._put_first(shown)
        elif self.known:
            self._lost_s += step_s
        candidate = self._candidate
        if candidate:
            candidate.add(seen.only(clear), step_s)
        if candidate is None or candidate.upset_s > (UPSET_S if self.known else 0):
            self._candidate = _Candidate(seen.only(clear), familiar=shown is not None)
            return
        if candidate.familiar and not shown and not candidate.upset_s:
            candidate.familiar = False
        if candidate.steady_s >= (CHANGE_S if self.known else FIRST_S):
            self._candidate = None
            self._learn(candidate.backdrop(), candidate.familiar)

    def _usable(self) -> list[Backdrop]:
        """A bare backdrop proves little, so it counts only until one with detail shows again."""
        return self._backdrops[:1] + [backdrop for backdrop in self._backdrops[1:] if not backdrop.bare]

    def _shown(self, seen: Backdrop, visible: Mask) -> Backdrop | None:
        shown = (one for one in self._usable() if not one.hidden(visible) and one.shows(seen, visible))
        return max(shown, key=lambda one: (not one.bare, one.share(seen, visible)), default=None)

    def _put_first(self, backdrop: Backdrop) -> None:
        was_bare = self.known and self._backdrops[0].bare
        others = [other for other in self._backdrops if other is not backdrop and not other.bare]
        self._backdrops = [backdrop, *others][:MAX_BACKDROPS]
        if was_bare and not backdrop.bare:
            self._save()

    def _learn(self, new: Backdrop, familiar: bool) -> None:
        def same(old: Backdrop) -> bool:
            if old.bare or new.bare:
                return old.bare and new.bare and familiar
            return old.share(new, new.detailed) >= SAME_SHARE <= new.share(old, new.detailed)

        self._lost_s = 0.0
        if any(map(same, self._usable())):
            if self._unsaved:
                self._save()
            return
        if not self.known:
            log.info("Door %s has learned its empty scene", self._door)
        elif not familiar:
            log.warning("Door %s has seen a wholly new scene for minutes, and accepts it", self._door)
        self._put_first(new)
        self._save()

    def _save(self) -> None:
        if self._file:
            try:
                self._file.write(self._backdrops)
            except UserError as error:
                self._unsaved = str(error)
            else:
                self._on_disk, self._unsaved = True, ""

    def _notice_removal(self) -> None:
        if self._file and self._on_disk and not self._file.path.exists():
            self.forget()

    def forget(self) -> None:
        """The next few seconds with nobody near become the scene."""
        with self._lock:
            if self._file:
                self._file.remove()
            self._backdrops, self._candidate, self._on_disk = [], None, False
            self._damage, self._unsaved, self._lost_s = "", "", 0.0

    def around(self, frame: Frame, face: Box) -> Surroundings:
        with self._lock:
            if not self.known:
                return Surroundings.DAMAGED if self._damage else Surroundings.UNKNOWN
            small, head = shrink(frame.luma), shrink_box(face, frame.luma)
            last, self._last_look = self._last_look, (frame.monotonic_s, small, head)
            visible = around([head])
            shown = self._shown(Backdrop.of(small), visible)
            if shown is None:
                close = visible.mean() < CLOSE_SHARE or self._backdrops[0].hidden(visible)
                return Surroundings.HIDDEN if close else Surroundings.OTHER
            recent = last is not None and frame.monotonic_s - last[0] <= MOVED_WITHIN_S
            if shown.bare and last and recent and moves_as_one(last[1], small, last[2]):
                return Surroundings.OTHER
            return Surroundings.OWN

    def trouble(self) -> str | None:
        with self._lock:
            relearn = self._file.relearn if self._file else "begin the recording with the empty doorway"
            if self._damage:
                return f"it denies everyone. {self._damage}: {relearn}"
            if self._lost_s > REPORT_AFTER_S:
                if self.known:
                    return f"the camera no longer shows the scene that it learned. If it was moved, {relearn}"
                return (
                    f"it denies everyone until it has seen its empty scene, still, for {FIRST_S:.0f} s. "
                    "If a poster's face is always in view, cover it with the camera's `ignore`"
                )
            if self.known and self._backdrops[0].bare:
                return f"{BARE}: {BARE_FIX}"
            return self._unsaved or None
