from contextlib import closing
from datetime import timedelta

import pytest

from edged.config import parse_config
from edged.gallery import Gallery
from edged.runtime import Node
from edged.services.visitors import VisitorErasure, VisitorOptions
from support.servers import until
from tests.services.door.bench import MONDAY_NOON, FakeClock

DAY = timedelta(days=1)


class Site:
    def __init__(self, gallery):
        self.gallery, self.clock = gallery, FakeClock()
        self.restart()

    def restart(self):
        self.erasure = VisitorErasure(self.gallery, VisitorOptions(erase_after_days=2), self.clock)

    def add(self, name, last=MONDAY_NOON + DAY, groups=("Visitors",)):
        return self.gallery.add(name=name, groups=groups, expires=last)

    def after(self, days, in_charge=True):
        for _ in range(round(days * 4)):
            self.clock.seconds += 6 * 3600
            self.trouble = self.erasure.step(in_charge)
        return sorted(person.name for person in self.gallery.people())


@pytest.fixture
def site(tmp_path):
    with closing(Gallery(tmp_path)) as gallery:
        yield Site(gallery)


def test_only_expired_visitors_are_erased_and_a_restart_keeps_the_wait(site, tmp_path):
    site.add("Quillfeather")
    others = [site.add("A", last=None), site.add("B", groups=["visitors", "staff"]), site.add("C", groups=[])]
    assert "Quillfeather" in site.after(2.5)
    site.restart()
    assert site.after(0.5) == [person.name for person in others]
    assert site.gallery.changes()[-1][2:4] == ("expiry", "removed")
    assert not [path for path in tmp_path.rglob("*.db*") if b"Quillfeather" in path.read_bytes()]


def test_a_leap_of_the_clock_or_a_mistyped_year_erases_nobody_before_it_is_put_right(site):
    site.add("Ada", last=MONDAY_NOON + 30 * DAY)
    typo = site.add("Bo", last=MONDAY_NOON - 360 * DAY)
    site.clock.start += 365 * DAY
    assert site.after(1.75) == ["Ada", "Bo"]
    site.clock.start -= 365 * DAY
    site.gallery.update(typo.id, expires=MONDAY_NOON)
    assert site.after(1.75) == ["Ada", "Bo"]
    assert site.after(1) == ["Ada"]


def test_time_does_not_count_without_a_set_clock_or_on_a_node_that_is_not_in_charge(site):
    site.add("Ada")
    site.clock.set = False
    assert site.after(9) == ["Ada"] and "not synchronised" in site.trouble
    site.clock.set = True
    assert site.after(9, in_charge=False) == site.after(1) == ["Ada"] and site.trouble is None


def test_a_node_with_the_table_erases_by_itself(tmp_path):
    tables = {"matcher": {"asift": {}}, "visitors": {"erase_after_days": 1e-6, "trust_clock": True}}
    with Node(parse_config(tables, tmp_path)) as node:
        node.gallery.add(name="Ada", groups=["visitors"], expires=MONDAY_NOON - 3650 * DAY)
        until(lambda: not node.gallery.people())
