"""One door and its ways in. It listens to no MQTT message, so none can open it."""

from edged.api import Event, FrameResult, Reader, SourceOptions, UserError
from edged.services.door.entrance import Attempt, DoorContext, Entrance
from edged.services.door.faces import FaceEntry
from edged.services.door.keypad import Keypad
from edged.services.door.options import DoorOptions
from edged.services.door.relay import Strike
from edged.services.door.scene import Scene, SceneFile
from edged.services.door.screen import Screen

ANSWER_WITHIN_S = 5.0
"""How long a reload waits for a controller's answer. After that the entry stays unconfirmed."""


class Door:
    def __init__(
        self,
        name: str,
        options: DoorOptions,
        camera: SourceOptions,
        context: DoorContext,
        strike: Strike | None,
        reader: Reader | None = None,
    ) -> None:
        self.name, self.options, self.store, self._context = name, options, context.store, context
        self.has_liveness = context.is_live is not None
        self.rate = options.false_match_rate or context.camera_rate / 10
        scene_file = SceneFile(context.gallery.path.parent, name) if camera.live else None
        self.scene = Scene(name, scene_file) if options.scene else None
        self._entrance = entrance = Entrance(name, options, camera.live, context, strike, reader)
        self.rules, self.words, self._lock = entrance.rules, entrance.words, entrance.lock
        self._faces = FaceEntry(entrance, camera, self.scene, self.rate)
        self._keypad = Keypad(entrance)

    def full_rate(self, visit: str) -> bool:
        return self._faces.full_rate(visit)

    def failed_liveness(self, visit: str) -> bool:
        """Whether the latest look of this visit seemed to be of a photo or a screen."""
        return self._faces.failed_liveness(visit)

    def see(self, step: FrameResult) -> None:
        with self._lock:
            self._faces.see(step)

    def left(self, visit_id: str, was_a_visit: bool = True) -> None:
        """A face that was too fleeting to be a visit is not denied."""
        with self._lock:
            self._faces.left(visit_id, was_a_visit)

    def enter_pin(self, challenge_id: str, pin: str) -> None:
        asked_s = self._context.clock.monotonic_s()
        with self._lock:
            self._faces.enter_pin(challenge_id, pin, asked_s)

    def cancel_pin(self, challenge_id: str) -> None:
        with self._lock:
            self._faces.cancel_pin(challenge_id)

    def enter_number(self, number: str, pin: str) -> Screen:
        """Entry at the keypad. Returns the answer to it."""
        if not self.options.keypad:
            raise UserError(f"Door {self.name} has no keypad. Set `keypad = true` in its table.")
        shown, person = self._keypad.enter(number, pin, self._context.clock.monotonic_s())
        with self._lock:
            self._faces.keypad_answered(person)
        return shown

    def open(self, actor: str, asked_s: float | None = None) -> Event:
        """Open it for whoever is there, at `actor`'s request. Returns the grant or the denial."""
        if not self.options.opens_on_request:
            raise UserError(
                f"The building's controller holds door {self.name}. "
                "To open it from here, wire a relay to the controller's exit-button input."
            )
        asked_s = self._context.clock.monotonic_s() if asked_s is None else asked_s
        attempt = Attempt(via="request", actor=actor)
        with self._lock:
            try:
                if self._entrance.in_service(attempt):
                    self._entrance.grant(attempt, None, asked_s)
            except Exception as error:  # noqa: BLE001 - any error denies
                self._entrance.fail(attempt, error)
        assert attempt.event
        return attempt.event

    def screen(self) -> Screen:
        with self._lock:
            return self._faces.screen()

    def check(self) -> None:
        """Call it every few seconds. It needs no frames."""
        with self._lock:
            self._faces.expire_prompt()
        trouble = self.scene and self.scene.trouble()
        self._context.faults.update(
            f"door {self.name} scene", f"Door {self.name}: {trouble}." if trouble else None
        )
        self._entrance.check()

    def finish(self) -> None:
        """Wait until each card number that was presented has its outcome in the log."""
        for thread in list(self._entrance.presenting):
            thread.join(ANSWER_WITHIN_S)
