"""What the nodes of a fleet say to each other, before it is sealed."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from edged.gallery import Gallery, Person

MANIFEST = "manifest"
"""Among the ids that a follower asks for, this stands for the manifest."""
WINDOW = 32
"""Records that a follower asks for at once: far fewer than a broker queues for one client."""
_ID_BYTES, _TAG_BYTES = 16, 8

Text = Annotated[str, Field(max_length=300)]


class FleetMessage(BaseModel):
    """Unknown keys are ignored, so that nodes can be upgraded one at a time."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, defer_build=True)


class Head(NamedTuple):
    """A manifest's place in the fleet's history."""

    epoch: int
    revision: int
    run: str
    """The run of the authority that wrote it."""

    @property
    def order(self) -> tuple[int, int]:
        return self.epoch, self.revision


@dataclass(frozen=True, slots=True)
class Manifest:
    head: Head
    runs: list[tuple[str, int]]
    """The authority's recent runs, oldest first, each with the revision after which it took over."""
    tags: dict[str, bytes]
    """Everyone's tag by their id, the most recently changed first."""
    added: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By id, the keys of a record for which the first release would refuse it, and so go stale."""

    def continues(self, head: Head) -> bool:
        """Whether this is `head` or grew from it.

        An authority restored from a backup counts revisions a second time, but in another run.
        """
        if self.head.epoch != head.epoch:
            return self.head.epoch > head.epoch
        author = next((run for run, after in reversed(self.runs) if after < head.revision), head.run)
        return self.head.revision >= head.revision and author == head.run

    def encode(self) -> bytes:
        """The first release reads only `head`, `runs` and the list that follows them.

        Whoever it must not half understand is left off that list, so that it erases them.
        """
        tags = {key: _toggled(tag, self.added.get(key)) for key, tag in self.tags.items()}
        newer = {key: tags.pop(key).hex() for key, added in self.added.items() if "format" in added}
        more = {"added": self.added, "newer": newer} if self.added else {}
        header = json.dumps({"head": self.head, "runs": self.runs, **more}).encode()
        return b"".join([header, b"\n", *(bytes.fromhex(person) + tag for person, tag in tags.items())])

    @classmethod
    def decode(cls, encoded: bytes) -> "Manifest":
        line, _, packed = encoded.partition(b"\n")
        header, size = json.loads(line), _ID_BYTES + _TAG_BYTES
        entries = (packed[start : start + size] for start in range(0, len(packed), size))
        tags = {key: bytes.fromhex(tag) for key, tag in header.get("newer", {}).items()}
        tags |= {entry[:_ID_BYTES].hex(): entry[_ID_BYTES:] for entry in entries}
        added = header.get("added", {})
        tags |= {key: _toggled(tags[key], keys) for key, keys in added.items()}
        return cls(Head(*header["head"]), [(run, after) for run, after in header["runs"]], tags, added)


def _hash(record: Mapping[str, Any]) -> bytes:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).digest()[:_TAG_BYTES]


def _toggled(tag: bytes, added: Mapping[str, Any] | None) -> bytes:
    """Turns the first release's tag into one that also covers the added keys, and back."""
    return bytes(a ^ b for a, b in zip(tag, _hash(added), strict=True)) if added else tag


def tag_of(person: Person) -> bytes:
    """Tells one state of a person from another. It covers the crops, since a photo's key stands for one."""
    return _toggled(_hash(person.first_release_record()), person.added_keys())


class RecordHashes:
    """The tags of a gallery's people, each worked out once."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self.people: dict[str, Person] = {}
        self.tags: dict[str, bytes] = {}

    def refresh(self) -> dict[str, bytes]:
        people = {person.id: person for person in reversed(self._gallery.people())}
        self.tags = {
            key: self.tags[key] if self.people.get(key) is person else tag_of(person)
            for key, person in people.items()
        }
        self.people = people
        return self.tags


class NodeReport(FleetMessage):
    """How a node is doing."""

    version: Text
    people: int
    troubles: list[Text] = Field(max_length=10)
    head: Head | None
    lacking: int = 0
    """People in that manifest whose records it has yet to fetch."""
    wanted: list[Text] = Field(default=[], max_length=WINDOW + 1)
    """What it has asked the broker for in vain."""
    next_in_s: float
    """When to expect the next report; 0 if the node is stopping."""


class Ping(FleetMessage):
    """Asks for a heartbeat. Without a report, it asks for everyone's status as well."""

    nonce: Text
    ticket: Text = ""
    report: NodeReport | None = None
    log: list[list[Any]] = Field(default_factory=list)
    """Entries of its audit log. They are checked one by one, so that a bad one costs no heartbeat."""


class CopyNote(FleetMessage):
    """From the authority to any other copy of itself. Followers do not read it."""

    run: str
    node: str
    heard: str = ""
    """The other run that it last heard of."""
    removed: list[str] = Field(default_factory=list)
    """Those whom it has removed, and the fleet still has."""


class NodeStatus(FleetMessage):
    node: str
    role: str = "follower"
    online: bool = False
    healthy: bool = False
    lag: int | None = None
    people: int | None = None
    version: str | None = None
    seen_s: float | None = None
    troubles: list[str] = Field(default_factory=list)


class Heartbeat(FleetMessage):
    """The authority's answer to one ping. Naming the ping's nonce proves it fresh without any clock."""

    nonce: str
    head: Head | None
    """None while the authority cannot vouch for its own gallery."""
    ticket: str = ""
    """For the node's next ping, and good only once: a replayed report does not count."""
    counted: bool = True
    nodes: list[NodeStatus] | None = None
    logged: tuple[int, str] | None = None
    """The id and time of the last entry of the node's log that the authority has stored."""
