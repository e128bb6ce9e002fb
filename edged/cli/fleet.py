"""`edged fleet`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edged.cli.terminal import Yes, confirm
from edged.errors import Unavailable, UserError

if TYPE_CHECKING:
    from edged.config import Config
    from edged.gallery import Gallery
    from edged.services.fleet.context import FleetContext
    from edged.services.fleet.membership import Membership
    from edged.services.mqtt.options import MqttOptions

ANSWER_WITHIN_S = 3


def _broker(config: Config) -> MqttOptions:
    if config.mqtt is None:
        raise UserError("A fleet works through an MQTT broker. Add an [mqtt] table to the config.")
    return config.mqtt


@contextmanager
def _node(context: typer.Context, entering: bool = False) -> Iterator[tuple[Config, Gallery]]:
    from edged.config import load_config
    from edged.gallery import Gallery

    config = load_config(context.obj)
    if entering:
        _broker(config)
    with closing(Gallery(config.data_dir, create=entering)) as gallery:
        yield config, gallery


@contextmanager
def _fleet_context(config: Config, gallery: Gallery, membership: Membership) -> Iterator[FleetContext]:
    from edged.services.fleet.channel import Channel
    from edged.services.fleet.context import FleetContext
    from edged.services.mqtt.connection import guest_connection

    with guest_connection(_broker(config), config.node) as link:
        yield FleetContext(config.node, gallery, link, Channel(membership))


@contextmanager
def passed_on(config: Config, gallery: Gallery) -> Iterator[None]:
    """Around a command's edits: on an authority, say so if a removal or change misses a door."""
    revision = gallery.revision
    try:
        yield
    finally:  # A command that fails part way has still made its changes.
        edited = gallery.changes(after=revision) if gallery.setting("fleet") and not gallery.authority else []
        people = {each.person_id for each in edited if each.person_id and each.action != "enrolled"}
        refused = bool(people) and _report_delivery(config, gallery, people)
    if refused:
        raise typer.Exit(1)


def _report_delivery(config: Config, gallery: Gallery, people: set[str]) -> bool:
    """Returns whether the fleet has refused the change."""
    from edged.services.fleet.delivery import Delivery, await_delivery
    from edged.services.fleet.membership import require
    from edged.services.fleet.status import ask_authority
    from edged.text import printable

    nodes, cause = None, f"`edged run` is not running on {config.node}, or cannot reach the broker"
    try:
        with _fleet_context(config, gallery, require(gallery)) as fleet_context:
            delivery = await_delivery(fleet_context, people, ANSWER_WITHIN_S)
            if delivery is Delivery.PUBLISHED:
                nodes = ask_authority(fleet_context, 1)
    except (Unavailable, UserError) as error:
        delivery, cause = Delivery.WAITING, str(error).rstrip(".")
    if delivery is Delivery.REFUSED:
        typer.echo(
            "edged: This is stored here, but the fleet's doors have NOT been told: the fleet is ahead of "
            "this gallery, which must be a backup or a second copy. Stop any other copy, then run "
            "`edged fleet restore`.",
            err=True,
        )
    elif delivery is Delivery.WAITING:
        typer.echo(
            f"Warning: the fleet's followers have not been told, and their doors decide as before: {cause}. "
            "The daemon passes this on once it is running and connected.",
            err=True,
        )
    elif away := [printable(node.node) for node in nodes or () if not node.online]:
        typer.echo(
            f"Warning: not heard from lately: {', '.join(away)}. A door that is cut off decides as before, "
            "until its `max_stale_s` has passed.",
            err=True,
        )
    return delivery is Delivery.REFUSED


def _done(text: str, gallery: Gallery) -> None:
    typer.echo(f"{text} Gallery: {gallery.path}", err=True)


def init(context: typer.Context) -> None:
    """Make this node the authority of a new fleet: the one where people are enrolled."""
    from edged.services.fleet.membership import found

    with _node(context, entering=True) as (config, gallery):
        fleet = found(gallery, config.node).fleet
        _done(f"{config.node} is the authority of fleet {fleet}. Next: `edged fleet invite`.", gallery)


def invite(context: typer.Context) -> None:
    """Print the invitation that `fleet join` reads. It holds the fleet's key: keep it private."""
    from edged.services.fleet import membership

    with _node(context) as (config, gallery):
        print(membership.invite(gallery, config.node).encode(), flush=True)
    typer.echo("Whoever has this can read the fleet's faces. Delete it after `edged fleet join`.", err=True)


def join(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="An invitation; - is standard input.", allow_dash=True)
    ],
    replace: Annotated[
        bool, typer.Option("--replace", help="Let the fleet's people replace those enrolled here.")
    ] = False,
) -> None:
    """Make this node a follower, or give it the fleet's new key."""
    from edged.services.fleet import membership
    from edged.text import printable

    try:
        with closing(sys.stdin.buffer if file == Path("-") else file.open("rb")) as source:
            invitation = membership.Invitation.read(source)
    except (OSError, UserError) as error:
        raise UserError(printable(f"{file}: {getattr(error, 'strerror', error)}")) from error
    with _node(context, entering=True) as (config, gallery):
        membership.join(gallery, config.node, invitation, replace)
        leader = invitation.membership.authority
        _done(f"{config.node} follows {leader}. People arrive while `edged run` runs on both.", gallery)


def _lines(status: dict[str, Any]) -> Iterator[str]:
    from edged.text import printable

    rows: list[tuple[str, ...]] = [("NODE", "ROLE", "STATE", "LAG", "PEOPLE", "VERSION", "HEARD")]
    for node in status["nodes"]:
        state = "healthy" if node["healthy"] else "troubled" if node["online"] else "offline"
        heard = None if node["seen_s"] is None else f"{node['seen_s']:.0f} s ago"
        cells = (node["node"], node["role"], state, node["lag"], node["people"], node["version"], heard)
        rows.append(tuple("-" if cell is None else printable(cell) for cell in cells))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    yield from (f"{node['node']}: {text}" for node in status["nodes"] for text in node["troubles"])


def status(
    context: typer.Context, as_json: Annotated[bool, typer.Option("--json", help="One JSON object.")] = False
) -> None:
    """Show each node's health, version, and how many changes it lags behind."""
    from edged.services.fleet.follower import Freshness
    from edged.services.fleet.membership import require
    from edged.services.fleet.messages import NodeStatus
    from edged.services.fleet.status import ask_authority, summary

    with _node(context) as (config, gallery):
        membership, nodes, failure = require(gallery), None, None
        try:
            with _fleet_context(config, gallery, membership) as fleet_context:
                nodes = ask_authority(fleet_context, ANSWER_WITHIN_S)
        except Unavailable as error:
            failure = error
        own = next((node for node in nodes or () if node.node == config.node), None)
        stale = membership.role == "follower" and Freshness(gallery, config.fleet.max_stale_s).stale()
        stale &= not (own and own.healthy and own.lag == 0)  # The daemon stores the time only now and then.
        silent = [NodeStatus(node=membership.authority, role="authority")]
        shown = summary(membership, stale, nodes or silent)
        print(json.dumps(shown) if as_json else "\n".join(_lines(shown)), flush=True)
        here = f"This node, {config.node}, is {'a follower' if gallery.authority else 'the authority'}"
        _done(f"{here} of fleet {membership.fleet}. People: {len(gallery.people())}.", gallery)
        if stale:
            typer.echo("They are not known to be current, so its doors deny everyone.", err=True)
    if failure:
        raise failure
    if nodes is None:
        advice = (
            "Is `edged run` running there, does the broker's ACL allow it, and is the key still the same?"
        )
        typer.echo(f"{membership.authority} does not answer, so the others are not known. {advice}", err=True)


def restore(context: typer.Context, yes: Yes = False) -> None:
    """On an authority whose gallery came from a backup: recover what happened since, and lead again."""
    from edged.gallery.person import changed_fields
    from edged.services.fleet import restore as recovery
    from edged.services.fleet.membership import require_authority

    with (
        _node(context) as (config, gallery),
        _fleet_context(config, gallery, require_authority(gallery)) as fleet_context,
    ):
        plan = recovery.plan(fleet_context)
        for person in plan.removed:
            typer.echo(f"{person.label}: no longer in the fleet, and will be erased here", err=True)
        if plan.staying_removed:
            typer.echo(f"{plan.staying_removed} removed here will be removed from the fleet too", err=True)
        question = (
            f"The broker is ahead of this gallery. Erase {len(plan.removed)} and fetch {plan.fetched}?"
            if plan.newer
            else "The broker knows nothing newer than this gallery. Every follower will be made equal to it: "
            "whoever was removed since the backup returns, and whoever was enrolled since is erased. Go on?"
        )
        confirm(question, yes)
        added, changed, kept_out, disabled, lost = recovery.restore(fleet_context, plan.newer)
        for person in added:
            print(f"{person.label}: added from the fleet", flush=True)
        for old, person in changed:
            print(
                f"{person.label}: changed to the fleet's record ({changed_fields(old, person)})", flush=True
            )
        for person in kept_out:
            state = "consent stays withdrawn" if person.withdrawn else "stays disabled"
            print(f"{person.label}: {state}, though the fleet had it otherwise", flush=True)
        for person in disabled:
            print(f"{person.label}: disabled, since a change to them could not be recovered", flush=True)
        if lost:
            print(f"{lost} enrolled since the backup could not be recovered", flush=True)
        _done(f"{config.node} leads the fleet again. People: {len(gallery.people())}.", gallery)
    raise typer.Exit(int(bool(disabled or lost)))


def rekey(context: typer.Context, yes: Yes = False) -> None:
    """Change the fleet's key, as after a theft. Each remaining follower then has to join again."""
    from edged.services.fleet.membership import begin_epoch, require_authority

    with _node(context) as (_, gallery):
        require_authority(gallery)
        confirm("Followers get no changes until they join with a new invitation. Change the key?", yes)
        begin_epoch(gallery, new_key=True)
        _done("The key is changed. Invite the followers again, and make a new backup.", gallery)


def forget(context: typer.Context, node: Annotated[str, typer.Argument(metavar="NODE")]) -> None:
    """Drop a follower that is gone for good from `fleet status`."""
    from edged.services.fleet.membership import forget_node

    with _node(context) as (_, gallery):
        forget_node(gallery, node)
        _done(f"{node} is forgotten. If it still has the fleet's key, run `edged fleet rekey`.", gallery)


def leave(
    context: typer.Context,
    keep_people: Annotated[
        bool,
        typer.Option("--keep-people", help="A follower keeps them, as its own. An authority always does."),
    ] = False,
    yes: Yes = False,
) -> None:
    """Take this node out of its fleet. If it is the authority, that ends the fleet."""
    from edged.services.fleet import membership
    from edged.services.fleet.restore import empty_broker

    with _node(context) as (config, gallery):
        own = membership.require(gallery)
        if own.role == "follower":
            fate = "no longer follow removals" if keep_people else "are erased"
            confirm(f"The people on this node ({len(gallery.people())}) {fate}. Leave the fleet?", yes)
            membership.leave(gallery, keep_people)
        else:
            confirm("Followers keep their people and get no more changes. End the fleet?", yes)
            with _fleet_context(config, gallery, own) as fleet_context:
                membership.leave(gallery, keep_people=True)
                empty_broker(fleet_context)
        _done(f"{config.node} is in no fleet. People: {len(gallery.people())}.", gallery)


def register(app: typer.Typer) -> None:
    fleet = typer.Typer(no_args_is_help=True, help="Share one gallery among many nodes.")
    for command in (init, invite, join, status, restore, rekey, forget, leave):
        fleet.command()(command)
    app.add_typer(fleet, name="fleet")
