"""What became of each visitor, according to the events that the subscriber received."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from edged.demo.photos import ENROLLED, VISITORS, Take

Payload = Mapping[str, Any]


class Visit(NamedTuple):
    person: str
    events: list[Payload]

    @property
    def names(self) -> set[str]:
        return {event["person"]["name"] for event in self.events if event["person"]}

    @property
    def decisive(self) -> Payload | None:
        """The event that gave a name, or else the first."""
        return min(self.events, key=lambda event: not event["person"], default=None)


def visits_in(events: Iterable[Payload]) -> list[Visit]:
    visits = {person: Visit(person, []) for person in VISITORS}
    for event in events:
        visits[Take.at(event["frame"]).person].events.append(event)
    return list(visits.values())


def faults(visits: Sequence[Visit]) -> list[str]:
    wrong = [
        f"{'' if visit.person in ENROLLED else 'The stranger '}{visit.person} was given the name {name}."
        for visit in visits
        for name in sorted(visit.names - {visit.person})
    ]
    return wrong if any(visit.names for visit in visits) else ["Nobody was named."]


def summary(visits: Sequence[Visit]) -> str:
    known = [visit.person in visit.names for visit in visits if visit.person in ENROLLED]
    strangers = [bool(visit.names) for visit in visits if visit.person not in ENROLLED]
    return (
        f"Named {sum(known)} of {len(known)} enrolled people "
        f"and {sum(strangers)} of {len(strangers)} strangers."
    ) + " In doubt, edged gives no name." * (not all(known))


def clearest(visits: Sequence[Visit]) -> Take:
    """The moment at which someone was named with the highest score."""
    named = (event for visit in visits if (event := visit.decisive) and event["person"])
    return Take.last_seen(max(named, key=lambda event: event["score"])["frame"])
