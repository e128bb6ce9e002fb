from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.services.door.hours import DAYS, parse_window, within

at = datetime.fromisoformat


@pytest.mark.parametrize(
    ("hours", "moment", "inside"),
    [
        ("mon-fri 08:00-18:00", "2027-01-04T07:59:59+00:00", False),
        ("mon-fri 08:00-18:00", "2027-01-04T08:00:00+00:00", True),
        ("mon-fri 08:00-18:00", "2027-01-08T17:59:59+00:00", True),
        ("mon-fri 08:00-18:00", "2027-01-08T18:00:00+00:00", False),
        ("mon-fri 08:00-18:00", "2027-01-09T12:00:00+00:00", False),
        ("fri 22:00-06:00", "2027-01-09T05:59:00+00:00", True),
        ("fri 22:00-06:00", "2027-01-08T05:59:00+00:00", False),
        ("sun 22:00-06:00", "2027-01-04T01:00:00+00:00", True),
        ("sat-mon", "2027-01-04T23:59:59+00:00", True),
        ("sat-mon", "2027-01-05T00:00:00+00:00", False),
        (" Monday, Wed  8:00 – 24:00", "2027-01-06T23:59:00+00:00", True),
        # London's clocks go forward on 28 March 2027 and back on 31 October.
        ("daily 08:00-18:00", "2027-03-27T17:30:00+00:00", True),
        ("daily 08:00-18:00", "2027-03-28T17:30:00+00:00", False),
        ("daily 08:00-18:00", "2027-10-30T07:30:00+00:00", True),
        ("daily 08:00-18:00", "2027-10-31T07:30:00+00:00", False),
        ("sun 01:00-02:00", "2027-03-28T01:30:00+00:00", False),
        ("sat 22:00-02:00", "2027-03-28T01:00:00+00:00", False),
        ("sat 22:00-02:00", "2027-10-31T01:59:00+00:00", True),
    ],
)
def test_hours_follow_the_clock_on_the_wall(hours, moment, inside):
    assert within([hours], "Europe/London", at(moment)) is inside


@pytest.mark.parametrize(
    "text",
    ["", "08:00-18:00", "mon 8-18", "mon 8:00am-6:00pm", "mo", "mon-", "mon 25:00-26:00", "mon 9:00-9:00"],
)
def test_unreadable_hours_are_refused(text):
    with pytest.raises(ValueError, match=r"hours|day|time"):
        parse_window(text)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.sampled_from(DAYS), st.integers(0, 95), st.integers(1, 95))
def test_a_window_is_open_for_exactly_its_length_each_week(day, start, quarters):
    times = "-".join(f"{q % 96 // 4}:{q % 4 * 15:02}" for q in (start, start + quarters))
    week = (datetime(2027, 1, 4, tzinfo=timezone.utc) + timedelta(minutes=15 * n) for n in range(7 * 96))
    assert sum(within([f"{day} {times}"], "Asia/Kathmandu", moment) for moment in week) == quarters
