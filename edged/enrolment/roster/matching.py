"""Which enrolled person each row of a roster is about."""

from collections import Counter, defaultdict
from contextlib import suppress
from functools import cached_property

from edged.api import UserError
from edged.enrolment.roster import cells
from edged.enrolment.roster.sheet import Row
from edged.gallery import Gallery, Person
from edged.text import MISSPELT, fold, likeness, name_words, same_name, similar_names


def name_of(row: Row) -> str:
    with suppress(UserError):
        return cells.name_in(row.cells)
    return ""


def _id_of(row: Row) -> str | None:
    with suppress(UserError):
        return cells.external_id_in(row.cells)
    return None


def _card_of(row: Row) -> str:
    with suppress(UserError):
        return cells.as_number(cells.card_in(row.cells) or "").replace(" ", "")
    return ""


def _key(row: Row) -> tuple[str, str]:
    """Whom a row is about: its id or, without one, its name."""
    try:
        external_id = cells.external_id_in(row.cells)
        return ("id", fold(external_id)) if external_id else ("name", fold(cells.name_in(row.cells)))
    except UserError:
        return "row", str(row.number)


def _word_ends(name: str) -> set[str]:
    """A slip seldom changes how every word of a name both begins and ends."""
    return {part for word in name_words(name) for part in (word[:3], f"-{word[-3:]}")}


class Matching:
    """Made before anything changes."""

    def __init__(self, gallery: Gallery, rows: list[Row]) -> None:
        self._gallery, self._people = gallery, gallery.people()
        self._rows_about: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in rows:
            self._rows_about[_key(row)].append(row)
        self._namesakes = Counter(fold(name_of(about[0])) for about in self._rows_about.values())
        self._cards = Counter(_card_of(about[0]) for about in self._rows_about.values())
        # Several rows for one person may differ only in their photos.
        self._conflicts = {
            key: ", ".join(str(row.number) for row in about[:5])
            for key, about in self._rows_about.items()
            if any({**row.cells, "photo": ""} != {**about[0].cells, "photo": ""} for row in about)
        }
        self._holders = {row.number: self._holder(row) for row in rows}
        self._settled = {
            holder.id
            for row in rows
            if (holder := self._holders[row.number]) and same_name(holder.name, name_of(row))
        }
        """Those whom a row lists with the name and the id that they have."""
        others = [row for row in rows if not row.fault and not self._is_settled(row)]
        self._new_names = {fold(name_of(row)) for row in others}
        self._renamed = {holder.id for row in others if (holder := self._holders[row.number])}
        self._moved = {row.number: reason for row in others if (reason := self._how_moved(row))}

    @property
    def ids_moved(self) -> bool:
        """Whether ids have passed from one name to another, as row numbers do when a row is inserted."""
        return bool(self._moved)

    def alone_with_name(self, row: Row) -> bool:
        return self._namesakes[fold(name_of(row))] == 1

    def check_card(self, row: Row) -> None:
        """Else the first row would take the card, and its face would pass for the other's."""
        if (card := _card_of(row)) and self._cards[card] > 1:
            raise UserError("another row has the same card number")

    def _holder(self, row: Row) -> Person | None:
        if (external_id := _id_of(row)) is None:
            return None
        if person := self._gallery.match("", external_id):
            return person
        for other in self._gallery.named(name_of(row)):
            same = other.external_id and cells.as_number(other.external_id) == cells.as_number(external_id)
            if same and ("id", fold(other.external_id or "")) not in self._rows_about:
                return other
        return None

    def _is_settled(self, row: Row) -> bool:
        holder = self._holders[row.number]
        return holder is not None and same_name(holder.name, name_of(row))

    def _unsettled_namesakes(self, row: Row) -> list[Person]:
        return [person for person in self._gallery.named(name_of(row)) if person.id not in self._settled]

    def _how_moved(self, row: Row) -> str | None:
        holder, namesakes = self._holders[row.number], self._unsettled_namesakes(row)
        if holder and name_of(row) and (namesakes or fold(holder.name) in self._new_names):
            return f"the id {holder.external_id} belongs to {holder.name}"
        if _id_of(row) and (displaced := [person for person in namesakes if person.id in self._renamed]):
            return f"they are enrolled with the id {displaced[0].external_id}, which another row has"
        return None

    def person(self, row: Row) -> Person | None:
        """None for someone new. Raises if the row could mean more than one person."""
        name, external_id = cells.name_in(row.cells), cells.external_id_in(row.cells)
        if conflict := self._conflicts.get(_key(row)):
            raise UserError(f"rows {conflict} have the same {_key(row)[0]} but differ; none was applied")
        if reason := self._moved.get(row.number):
            raise UserError(
                f"{reason}. Ids have moved between names, as row numbers do; an id must stay with its person"
            )
        if not self.alone_with_name(row) and external_id is None:
            raise UserError("another row has the same name, so this one needs an id")
        if not self.alone_with_name(row) and self.ids_moved:
            raise UserError(
                "another row has the same name, and ids have moved, so they cannot tell which is which"
            )
        return self._holders[row.number] if external_id else self._gallery.match(name)

    def surely(self, row: Row) -> Person | None:
        """Whom the row names beyond doubt, even if it cannot be applied."""
        if self.ids_moved and not self.alone_with_name(row):
            return None
        holder, namesakes = self._holders[row.number], self._unsettled_namesakes(row)
        if self._is_settled(row):
            return holder
        if row.fault:
            return None
        if holder and row.number not in self._moved:
            return holder if not name_of(row) or similar_names(holder.name, name_of(row)) else None
        by_name = len(namesakes) == 1 and self.alone_with_name(row)
        return namesakes[0] if by_name and (row.number in self._moved or not _id_of(row)) else None

    def possibly(self, row: Row) -> list[Person]:
        """Everyone whom a row that cannot be applied may be about."""
        if person := self.surely(row):
            return [person]
        holder = self._holders[row.number]
        if self.ids_moved and (namesakes := self._gallery.named(name_of(row))):
            return namesakes
        return ([holder] if holder and row.number not in self._moved else []) + self._unsettled_namesakes(row)

    @cached_property
    def _unlisted(self) -> dict[str, list[Person]]:
        """Those whom no row lists, by the ends of their names' words."""
        found = defaultdict(list)
        for person in self._people:
            if person.id not in self._settled and ("name", fold(person.name)) not in self._rows_about:
                for part in _word_ends(person.name):
                    found[part].append(person)
        return found

    def _akin(self, row: Row) -> list[Person]:
        found = {p.id: p for part in sorted(_word_ends(name_of(row))) for p in self._unlisted.get(part, ())}
        given = cells.as_number(_id_of(row) or "")
        return [
            person
            for person in found.values()
            if not given
            or cells.as_number(person.external_id or given) == given
            or sorted(name_words(person.name)) == sorted(name_words(name_of(row)))
        ]

    def resembling(self, row: Row) -> list[Person]:
        """Whom no row lists, and this one may mean with a slip, an added word or the surname first."""
        return [person for person in self._akin(row) if likeness(person.name, name_of(row)) >= MISSPELT]

    def sharing_surname(self, row: Row) -> list[Person]:
        """Whom no row lists, and this one may mean by a nickname."""
        return [p for p in self._akin(row) if name_words(p.name)[-1:] == name_words(name_of(row))[-1:]]

    def as_meant(self, row: Row) -> list[Person]:
        """Whom a row may be about that was put together again from wrongly split cells."""
        holder = self._holder(row)
        if holder and similar_names(holder.name, name_of(row)):
            return [holder]
        return self.resembling(row)
