from edged.demo.outcome import clearest, faults, summary, visits_in
from edged.demo.photos import ENROLLED, FRAMES_PER_VISIT, STRANGERS, VISITORS


def event(visitor, name=None, score=5.0):
    frame = VISITORS.index(visitor) * FRAMES_PER_VISIT
    return {"frame": frame, "person": name and {"name": name}, "score": score}


def test_the_summary_counts_what_was_received():
    first, second, third = ENROLLED[:3]
    visits = visits_in([event(first), event(first, first), event(second, second, 9.0), event(third)])
    assert summary(visits).startswith("Named 2 of 5 enrolled people and 0 of 5 strangers.")
    assert (faults(visits), clearest(visits).person) == ([], second)


def test_a_wrong_name_or_no_name_at_all_fails_the_demo():
    first, second = ENROLLED[:2]
    visits = visits_in([event(first, second), event(STRANGERS[0], first)])
    assert summary(visits).startswith("Named 0 of 5 enrolled people and 1 of 5 strangers.")
    assert faults(visits) == [
        f"{first} was given the name {second}.",
        f"The stranger {STRANGERS[0]} was given the name {first}.",
    ]
    assert faults(visits_in([event(first)])) == ["Nobody was named."]
