"""Groups, and their hours at each door."""

from collections import Counter
from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic import Field

from edged.api import Unavailable, UserError
from edged.gallery import Person
from edged.services.door.door import Door
from edged.services.door.hours import Hours, Zone, parse_window
from edged.services.door.requests import require_grant
from edged.services.door.rules import Rule, meaning
from edged.services.door.store import GroupAccess
from edged.services.web.console import RECEPTION, Admin, Body, Conflict, Console, Shared, Staff
from edged.text import fold, same_name, tidy

router = APIRouter()


class SeenRule(Body):
    hours: tuple[str, ...] | None
    timezone: str | None


class Access(Body):
    group: str
    hours: Hours | None = Field(description='As in ["mon-fri 08:00-18:00"]; null for any time.')
    timezone: Zone | None = Field(default=None, description="Default: the door's.")
    was: SeenRule | None = Field(
        default=None, description="The group's rule as it was read, or null for none. Any other is kept."
    )


def _rule(rule: Rule, people: list[Person]) -> dict[str, Any]:
    meant = meaning(rule, people)
    windows = [parse_window(text) for text in rule.hours or ()]
    return {
        "who": rule.who,
        "is_group": meant.is_group,
        "people": len(meant.people),
        "problem": meant.problem,
        "hours": rule.hours,
        "windows": [{"days": sorted(w.days), "start": w.start, "end": w.end} for w in windows],
        "timezone": rule.zone,
        "in_config": rule.in_config,
        "hours_in_config": rule.hours_in_config,
    }


def _public(console: Console, door: Door) -> dict[str, Any]:
    people, options = console.node.gallery.people(), door.options
    return {
        "name": door.name,
        "camera": options.camera,
        "timezone": options.timezone,
        "pin": options.pin,
        "keypad": options.keypad,
        "reader": options.reader and options.reader.use,
        "opens_on_request": options.opens_on_request,
        "liveness": door.has_liveness,
        "scene": door.scene and {"learned": door.scene.known, "trouble": door.scene.trouble()},
        "relay": options.relay and options.relay.use,
        "false_match_rate": door.rate,
        "trouble": door.rules.trouble(),
        "has_kiosk_link": any(token.door == door.name for token in console.accounts.tokens()),
        "access": [_rule(rule, people) for rule in door.rules.listed()],
    }


@router.get("/groups")
def groups(console: Shared) -> list[dict[str, Any]]:
    """Every group that has a member, or access to a door."""
    people = console.node.gallery.people()
    members = Counter(group for person in people for group in person.groups)
    listed = (rule for door in console.doors.values() for rule in door.rules.listed())
    merged: dict[str, dict[str, Any]] = {}
    for name in (*members, *(rule.who for rule in listed if meaning(rule, people).is_group)):
        merged.setdefault(fold(name), {"name": name, "people": 0})["people"] += members.pop(name, 0)
    return [merged[key] for key in sorted(merged)]


@router.get("/doors", dependencies=RECEPTION)
def doors(console: Shared) -> list[dict[str, Any]]:
    """The doors, and who may use each when."""
    return [_public(console, door) for door in console.doors.values()]


@router.post("/doors/{name}/open")
def open_door(name: str, console: Shared, caller: Staff, body: Body | None = None) -> dict[str, Any]:
    """Open a door once, for whoever is there. Returns its `granted` event."""
    try:
        return require_grant(console.door(name).open(caller.actor)).payload()
    except Unavailable as error:
        raise HTTPException(503, str(error)) from None


def _editable(door: Door, group: str) -> Rule | None:
    rule = next((rule for rule in door.rules.listed() if same_name(rule.who, group)), None)
    if rule and rule.hours_in_config:
        raise HTTPException(409, "These hours are set in the config file, and can be changed only there.")
    return rule


def _check_seen(console: Console, rule: Rule | None, was: SeenRule | None) -> None:
    if rule is None and was is not None:
        raise Conflict("Someone else has ended this group's access.", None)
    if rule is not None and was != SeenRule(hours=rule.hours, timezone=rule.zone):
        why = "This group has access already." if was is None else "Someone else has changed these hours."
        raise Conflict(why, _rule(rule, console.node.gallery.people()))


@router.put("/doors/{name}/access")
def set_access(name: str, body: Access, console: Shared, caller: Admin) -> dict[str, Any]:
    """Let a group use a door, or change its hours."""
    door, group = console.door(name), tidy(body.group, "group")
    zone = body.timezone or door.options.timezone
    if body.hours is not None and zone is None:
        raise UserError("Hours need a time zone.")
    hours = "any time" if body.hours is None else f"{'; '.join(body.hours) or 'never'} ({zone})"
    with console.editing:
        rule = _editable(door, group)
        if rule and not meaning(rule, console.node.gallery.people()).is_group:
            # Their name would then be in a file that removing them does not reach.
            raise UserError("Hours are set for groups. Put this person in a group, or use the config file.")
        if "was" in body.model_fields_set:
            _check_seen(console, rule, body.was)
        console.audit.change(caller.actor, "access set", f"{group}: {hours}", door=name)
        door.store.set_access(name, GroupAccess(group, body.hours, zone))
    return _public(console, door)


@router.delete("/doors/{name}/access")
def drop_access(name: str, group: str, console: Shared, caller: Admin) -> dict[str, Any]:
    """Take a door away from a group that was given it here."""
    door = console.door(name)
    if (rule := _editable(door, group)) is None:
        raise HTTPException(404, "That group has no access to this door.")
    if rule.in_config:
        raise HTTPException(409, "The config file allows this group. Give it no hours, or edit that file.")
    with console.editing:
        door.store.drop_access(name, group)
    console.audit.change(caller.actor, "access ended", rule.who, door=name)
    return _public(console, door)


@router.post("/doors/{name}/scene")
def learn_scene(name: str, console: Shared, caller: Admin) -> dict[str, Any]:
    """Forget a door's scene. It learns the next few seconds with nobody in view."""
    door = console.door(name)
    if door.scene is None:
        raise HTTPException(409, "This door has `scene = false`, so it learns no scene.")
    console.audit.change(caller.actor, "scene forgotten", door=door.name)
    door.scene.forget()
    return _public(console, door)


@router.post("/doors/{name}/kiosk")
def kiosk_link(name: str, console: Shared, caller: Admin) -> dict[str, str]:
    """Make the link that a door's screen opens. The door's last link stops working."""
    door = console.door(name)
    console.audit.change(caller.actor, "kiosk link made", door=door.name)
    return {"path": console.accounts.kiosk_path(door.name)}
