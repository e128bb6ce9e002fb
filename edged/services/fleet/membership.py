"""A node's place in a fleet, and its keys. They are kept in the gallery's file, so one backup holds all."""

import hashlib
import json
import os
import time
from typing import IO, Annotated, Literal

from pydantic import Field

from edged.api import UserError
from edged.gallery import Gallery
from edged.services.fleet.messages import FleetMessage, Head

MAX_INVITATION_BYTES = 10_000

Key = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Epoch = Annotated[int, Field(ge=1, lt=2**63)]


def _new_key() -> str:
    return os.urandom(32).hex()


class Membership(FleetMessage):
    fleet: str = Field(pattern=r"^[0-9a-f]{16}$")
    authority: str = Field(pattern=r"^[\w-]{1,64}$")
    public_key: Key
    topic_key: Key = Field(repr=False)
    keys: dict[Epoch, Key] = Field(min_length=1, repr=False)
    """The fleet's key, by the epoch in which it was made. The authority keeps the old ones, to tidy up."""
    epoch: Epoch
    signing_key: Key | None = Field(default=None, repr=False)

    @property
    def role(self) -> str:
        return "authority" if self.signing_key else "follower"

    @classmethod
    def of(cls, gallery: Gallery) -> "Membership | None":
        stored = gallery.setting("fleet")
        return None if stored is None else cls.model_validate(stored)

    def store(self, gallery: Gallery) -> None:
        leader = None if self.signing_key else self.authority
        gallery.store_settings(fleet=self.model_dump(mode="json"), authority=leader)


class Invitation(FleetMessage):
    edged_fleet: Literal[1] = 1
    membership: Membership
    head: Head | None
    """Nothing older is accepted, so a new node cannot be fed people who were removed before its time."""
    check: str = ""

    def _checksum(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude={"check"}).encode()).hexdigest()[:8]

    def encode(self) -> str:
        return self.model_copy(update={"check": self._checksum()}).model_dump_json()

    @classmethod
    def read(cls, file: IO[bytes]) -> "Invitation":
        try:
            # It has no white space of its own; mail and terminals add some.
            data = file.read(MAX_INVITATION_BYTES)
            text = "".join(data.decode(json.detect_encoding(data)).split())
            invitation = cls.model_validate_json(text)
            if invitation.check == invitation._checksum() and invitation.membership.signing_key is None:
                return invitation
        except ValueError:
            pass
        raise UserError("not a whole invitation; make one on the authority with `edged fleet invite`")


def stored_head(gallery: Gallery) -> Head | None:
    """The newest manifest that this node has applied or, on the authority, written."""
    stored = gallery.setting("fleet_head")
    return stored and Head(*stored)


def require(gallery: Gallery) -> Membership:
    if (membership := Membership.of(gallery)) is None:
        raise UserError("This node is in no fleet. Start one with `edged fleet init`, or `edged fleet join`.")
    return membership


def require_authority(gallery: Gallery) -> Membership:
    gallery.check_editable()
    return require(gallery)


def found(gallery: Gallery, node: str) -> Membership:
    """Make this node a fleet's authority, unless it is one."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    with gallery.transaction():
        if (present := Membership.of(gallery)) is not None:
            if present.signing_key:
                return present
            raise UserError(f"This node follows {present.authority}. First run `edged fleet leave`.")
        signer = Ed25519PrivateKey.generate()
        membership = Membership(
            fleet=os.urandom(8).hex(),
            authority=node,
            public_key=signer.public_key().public_bytes_raw().hex(),
            topic_key=_new_key(),
            keys={1: _new_key()},
            epoch=1,
            signing_key=signer.private_bytes_raw().hex(),
        )
        membership.store(gallery)
        gallery.note("fleet", "became the authority")
        return membership


def invite(gallery: Gallery, node: str) -> Invitation:
    own = require_authority(gallery)
    newest = max(own.keys)
    shared = {"signing_key": None, "keys": {newest: own.keys[newest]}, "authority": node}
    head = stored_head(gallery)
    if head is None or head.epoch < own.epoch:
        head = Head(own.epoch, 0, "")
    gallery.note("fleet", "made an invitation")
    return Invitation(membership=own.model_copy(update=shared), head=head)


def join(gallery: Gallery, node: str, invitation: Invitation, replace: bool = False) -> None:
    """`replace` lets the fleet's people take the place of the node's own."""
    offered, head = invitation.membership, invitation.head
    with gallery.transaction():
        present = Membership.of(gallery)
        if present and present.signing_key:
            raise UserError("This node is a fleet's authority. To follow one, first run `edged fleet leave`.")
        if node == offered.authority:
            raise UserError(
                f"The authority is named {node} too. Give this node its own `node` in the config."
            )
        if present and (present.fleet, present.public_key) == (offered.fleet, offered.public_key):
            if max(offered.keys) < max(present.keys):
                raise UserError("This invitation is from before the fleet's key was changed. Make a new one.")
            head = max(filter(None, (stored_head(gallery), head)), key=lambda head: head.order, default=None)
        elif (count := len(gallery.people())) and not replace:
            raise UserError(
                f"Joining erases the people enrolled here ({count}). To keep them, `edged people export` "
                "here and `edged people import` on the authority. Then join with --replace."
            )
        else:
            _forget_fleet(gallery)
        offered.store(gallery)
        gallery.store_settings(fleet_head=head)
        if offered != present:
            gallery.note("fleet", f"follows {offered.authority}")


def begin_epoch(gallery: Gallery, *, new_key: bool = False, after: int = 0) -> None:
    """Followers take a later epoch's manifest whatever its revision."""
    with gallery.transaction():
        own = require_authority(gallery)
        # The time outbids epochs that began after the backup from which this gallery may have come.
        epoch = max(own.epoch + 1, after + 1, int(time.time()))
        keys = own.keys | ({epoch: _new_key()} if new_key else {})
        own.model_copy(update={"epoch": epoch, "keys": keys}).store(gallery)
        gallery.note("fleet", "changed the key" if new_key else "restored the authority")


def forget_node(gallery: Gallery, node: str) -> None:
    with gallery.transaction():
        require_authority(gallery)
        if node not in (nodes := gallery.setting("fleet_nodes") or []):
            raise UserError(f"No follower is named {node!r}; `edged fleet status` lists them.")
        gallery.store_settings(fleet_nodes=[other for other in nodes if other != node])


def leave(gallery: Gallery, keep_people: bool) -> None:
    with gallery.transaction():
        _forget_fleet(gallery)
        if not keep_people:
            gallery.mirror(removed=[person.id for person in gallery.people()])
        gallery.note("fleet", "left")


def _forget_fleet(gallery: Gallery) -> None:
    names = ("fleet", "authority", "fleet_head", "fleet_ledger", "fleet_nodes", "fleet_confirmed")
    gallery.store_settings(**dict.fromkeys(names))
