"""Why a visit went as it did, and what would help, in words for a manager."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from edged.history import VisitRecord
from edged.history.record import TAKEN_BACK

_ADD_A_PHOTO = "A photo of them from this camera would help."
_SEE_HEALTH = "The Health page says what is wrong."
_NO_CLEAR_LOOK = ("no clear look at the face", "Aim the camera where people face it.")
_CAMERA = {
    "below the threshold": ("a face that is not like anyone enrolled", "If you know them, add a photo."),
    "nobody to compare with": ("a face, but nobody was enrolled", "Add people and their photos."),
    "uncalibrated": ("a face, but is not set up to give names", "On the node, run `edged calibrate`."),
    "unclear": _NO_CLEAR_LOOK,
    "too small": ("a face that was too far away", "Bring the camera closer to where people pass."),
    "cut off": ("only part of a face", "Aim the camera so that the whole face is in view."),
    "too dark": ("a face that was too dark", "More light on the face would help."),
    "too bright": ("a face that was too bright", "Shade the spot, or lower the camera's exposure."),
    "too flat": ("a face that was too faint", "Clean the lens, and keep bright light out of it."),
    "blurred": ("a face that was blurred", "Check the focus. More light makes moving faces sharper."),
    "two people are too close to tell apart": (
        "a face that is about equally like two people",
        "Check that nobody is enrolled twice, and add photos of both.",
    ),
    TAKEN_BACK: ("a face whose name has since been taken back", ""),
}
_DOOR = {
    "unknown": ("it needs a closer likeness", _ADD_A_PHOTO),
    "not live": ("the face looked like a photo or a screen", "If it was really them, even light would help."),
    "too close": ("they stood too close", "They should step back a little."),
    "scene not learned": ("it had not learned its empty view", "Keep out of its view for a few seconds."),
    "too few looks": ("they were not seen clearly for long enough", "They should stop and face the camera."),
    "not allowed": ("they are in no group that may use it", "To let them in, add them to such a group."),
    "disabled": ("their access is paused", "It can be resumed on their page."),
    "before first day": ("their first day had not come", "It can be changed on their page."),
    "expired": ("their access has ended", "Their last day can be changed on their page."),
    "removed": ("they had just been removed", ""),
    "outside hours": ("it was outside their hours", "Hours are set on the Doors page."),
    "clock not synchronised": ("the node's clock was not set", "Connect the node to the network."),
    "gallery stale": ("this node had been out of touch with the main one for too long", _SEE_HEALTH),
    "no PIN set": ("it needs a PIN and they have none", "Set one on their page."),
    "wrong PIN": ("the PIN was wrong", "If they forgot it, set a new one on their page."),
    "PIN not entered": ("no PIN was entered", ""),
    "locked out": ("they were locked out after wrong PINs", "The lock-out can be ended on their page."),
    "unknown number": ("nobody has the number that was typed", ""),
    "keypad blocked": ("its keypad was slowed after many wrong entries", "They should wait, and try again."),
    "no card number": ("it needs a card number and they have none", "Enter one on their page."),
    "card number does not fit": ("their card number is too long for it", "Check the number on their page."),
    "refused by controller": ("the building's controller refused their card", "Check their rights there."),
    "controller offline": ("the building's controller could not be reached", _SEE_HEALTH),
    "no answer from controller": ("the building's controller did not answer", _SEE_HEALTH),
    "too late": ("the node was too slow to decide", _SEE_HEALTH),
    "error": ("the node had a fault", _SEE_HEALTH),
}


class Explanation(NamedTuple):
    why: str
    advice: str


def _at_the_camera(visit: VisitRecord, likely: str | None) -> Explanation:
    camera, reason = f"Camera {visit.camera}", visit.details["reason"]
    if visit.correction:
        said = {"person": "", "stranger": ": a stranger", "dismissed": ": not who it seemed to be"}
        return Explanation(f"Corrected by hand{said[visit.answer or 'person']}, at camera {visit.camera}", "")
    if visit.details["doors"] and not visit.details["looks"]:
        who = "They" if visit.named_id else "Someone"
        return Explanation(f"{who} used the keypad by camera {visit.camera}", "")
    if visit.named_id:
        return Explanation(f"{camera} recognised them", "")
    if likely:
        if visit.likely_id != visit.most_alike[0]:
            return Explanation(f"{camera} saw someone like {likely}, before their photos were added", "")
        why = f"{camera} was not quite sure that it was {likely}"
        return Explanation(why, _CAMERA[reason][1] if reason and "two people" in reason else _ADD_A_PHOTO)
    if visit.distant:
        reason = "too small"
    elif reason and reason.endswith("does not agree"):
        reason = "below the threshold"
    elif reason and reason.endswith("failed"):
        return Explanation(f"{camera} saw a face, but a fault kept it from being compared", _SEE_HEALTH)
    what, advice = _CAMERA.get(reason or TAKEN_BACK, _NO_CLEAR_LOOK)
    return Explanation(f"{camera} saw {what}", advice)


def _at_a_door(visit: VisitRecord, answer: Mapping[str, Any]) -> Explanation:
    door = f"door {answer['door']}"
    if answer["event_type"] == "granted":
        return Explanation(f"{door} let them in", "")
    if answer["reason"] == "unknown" and not visit.named_id:
        return Explanation(f"{door} stayed shut", "")
    because, advice = _DOOR.get(answer["reason"], (answer["reason"], ""))
    return Explanation(f"{door} stayed shut because {because}", advice)


def explain(visit: VisitRecord, likely: str | None) -> Explanation:
    """`likely` is the name of whom it nearly named. Each door's last answer is the one that counts."""
    last = {answer["door"]: answer for answer in visit.details["doors"]}
    parts = [_at_the_camera(visit, likely), *(_at_a_door(visit, answer) for answer in last.values())]
    advice = dict.fromkeys(part.advice for part in parts if part.advice)
    return Explanation("; ".join(part.why for part in parts) + ".", " ".join(advice))
