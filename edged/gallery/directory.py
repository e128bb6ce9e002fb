"""Everyone's records in memory, by id, name and external id. Names are in no index on disk."""

from collections import defaultdict

from edged.api import UserError
from edged.gallery.person import Person
from edged.registry import suggestion
from edged.text import fold, likeness, printable


class Directory:
    def __init__(self) -> None:
        self.by_id: dict[str, Person] = {}
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        self._by_external_id: dict[str, str] = {}
        self._by_card: dict[int, str] = {}

    def put(self, person: Person) -> None:
        self.drop(person.id)
        self.by_id[person.id] = person
        self._by_name[fold(person.name)].append(person.id)
        if person.external_id is not None:
            self._by_external_id[fold(person.external_id)] = person.id
        if person.card is not None:
            self._by_card[int(person.card)] = person.id

    def drop(self, person_id: str) -> None:
        if (person := self.by_id.pop(person_id, None)) is None:
            return
        name, external_id = fold(person.name), fold(person.external_id or "")
        self._by_name[name].remove(person_id)
        if not self._by_name[name]:
            del self._by_name[name]
        if self._by_external_id.get(external_id) == person_id:
            del self._by_external_id[external_id]
        if self._by_card.get(card := int(person.card or 0)) == person_id:
            del self._by_card[card]

    def named(self, name: str) -> list[Person]:
        return [self.by_id[person_id] for person_id in self._by_name.get(fold(name), ())]

    def holding(self, external_id: str) -> Person | None:
        return self.by_id.get(self._by_external_id.get(fold(external_id), ""))

    def match(self, name: str, external_id: str | None) -> Person | None:
        """The one person that a name and perhaps an external id mean; None if that is someone new."""
        if external_id:
            return self.holding(external_id)
        namesakes = self.named(name)
        if len(namesakes) > 1:
            labels = ", ".join(sorted(person.label for person in namesakes))
            raise UserError(f"several people have this name: {labels}. Say which by their external id.")
        return namesakes[0] if namesakes else None

    def lookup(self, text: str, external_id: str | None) -> Person | None:
        """As `match`, but `text` may also be an id or an external id."""
        if external_id:
            return self.holding(external_id)
        named, holder = self.match(text, None), self.by_id.get(text) or self.holding(text)
        if named and holder and named.id != holder.id:
            raise UserError(
                f"'{named.name}' is one person's name and the id of {holder.label}. "
                f"Say {named.id} for the first, or {holder.id} for the second."
            )
        return named or holder

    def find(self, text: str, external_id: str | None) -> Person:
        """As `lookup`, but the person has to exist."""
        person = self.lookup(text, external_id)
        if person is not None and (not external_id or person in self.named(text)):
            return person
        if external_id:
            raise UserError(printable(f"nobody named '{text}' has the external id '{external_id}'"))
        names = {person.name for person in self.by_id.values()}
        fuller = [repr(name) for name in sorted(names) if likeness(text, name) == 1]
        hint = f"did you mean {' or '.join(fuller)}?" if fuller else suggestion(text, names)
        hint = hint if len(hint) < 300 and self.by_id else "see `edged people list`"
        raise UserError(printable(f"nobody named '{text}' is enrolled; {hint}"))

    def check_distinct(self, person: Person) -> None:
        """Namesakes have to differ in their external ids; one of them may go without. No card is shared."""
        if (owner := self._by_card.get(int(person.card or 0), person.id)) != person.id:
            raise UserError(f"this card number already belongs to {self.by_id[owner].label}")
        if person.external_id is not None:
            holder = self.holding(person.external_id)
            if holder is not None and holder.id != person.id:
                raise UserError(f"the external id {person.external_id} already belongs to {holder.name}")
        elif any(other.id != person.id and other.external_id is None for other in self.named(person.name)):
            raise UserError(f"someone else is named {person.name}; give one of them an external id")
