import shutil
from contextlib import closing, contextmanager
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged import samples
from edged.calibration.curve import LEVELS
from edged.calibration.store import SITE_FILE, Calibration, Fit
from edged.calibration.tightening import MOST_TIGHTENING
from edged.doctor.strangers import check_strangers
from edged.engine import Engine
from edged.health import Faults
from edged.runtime import Node
from edged.services.door.proof import Proof
from edged.services.self_check.estimate import Estimate, Trial
from edged.services.self_check.service import BURST_S, CORE_SHARE, SelfCheck, SelfCheckOptions
from edged.services.self_check.trials import FILE, digest
from support.scenes import Scripted, ScriptedView, configured
from support.servers import until

CHAIN = {"matcher": {"asift": {}}, "decision": {"margin": 0}}
PROMISED = 0.001


def picture(person, number=1):
    return samples.frame(person, number, (160, 120), 1.5, samples.blank()[:240, :320])


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    """Thirteen people, and a calibration under which half of them would be taken for another."""
    config = configured(tmp_path_factory.mktemp("enrolled"), **CHAIN)
    with Engine(config) as engine:
        for person in samples.people:
            engine.enrol(person, picture(person))
        engine.gallery_index.refresh()
        recogniser, index = engine.recogniser, engine.gallery_index.index
        faces = [engine.gallery.photo(person.photos[0]).face(recogniser) for person in index.people]
        raw = np.sort([index.raw_scores(recogniser.lead, recogniser.probes(f)[0], []) for f in faces])
    closest = np.sort(raw[:, -2])
    knots = np.interp(LEVELS, [0, 0.15, 5, 6, 8], [0, closest[-7], closest[-6], closest[-1], 1])
    wrong = Calibration(fits={recogniser.lead.fingerprint: Fit(label="wrong", knots=tuple(knots))})
    return config.data_dir, wrong


@pytest.fixture
def config(enrolled, tmp_path):
    shutil.copytree(enrolled[0], tmp_path / "data")
    return configured(tmp_path, **CHAIN)


@contextmanager
def checking(config, clock=lambda: 0.0, **options):
    """The service, stepped by the test."""
    with Engine(config) as engine:
        engine.gallery_index.refresh()
        faults = Faults()
        service = SelfCheck(engine.gallery_index, faults, SelfCheckOptions(**options), set(), clock)
        with closing(service):
            service.step()
            yield engine, service, faults


def thresholds(config):
    """Of `identify`, a camera and a door."""
    with Engine(config) as engine:
        verdict = engine.identify(picture("s5", 2))[0].verdict
        first = next(engine.play([picture("s5")] * 4)).threshold
        door = Proof(3, PROMISED / 10, engine.recogniser.lead.matcher.visit_costs).identify(verdict)
    return np.array([verdict.threshold, first, door.threshold])


def test_a_wrong_calibration_tightens_every_threshold_until_it_is_mended(config, enrolled):
    enrolled[1].write(config.data_dir / SITE_FILE)
    before = thresholds(config)
    with checking(config) as (_, service, faults):
        amount = service.summary.tightening
        assert 0 < amount <= MOST_TIGHTENING
        assert list(faults.current()) == ["self-check"]
    assert thresholds(config) - before == pytest.approx([amount] * 3, abs=0.01)
    with Node(config) as node:
        assert "raised by" in node.health().troubles["self-check"]
        assert "raised by" in next(check_strangers(config, node.recogniser)).text

    (config.data_dir / SITE_FILE).unlink()
    with checking(config) as (_, service, faults):
        assert (service.summary.tightening, service.summary.rate, faults.current()) == (0, 0, {})
        assert service.summary.low == 0 < PROMISED < service.summary.high
    assert Engine(config).recogniser.tightening == 0


def test_someone_enrolled_twice_is_pointed_out_and_breaks_no_promise(config):
    with Engine(config) as engine:
        again = engine.enrol("Again", picture("s5", 4), force=True).person
    with checking(config) as (engine, service, faults):
        assert [pair.names for pair in service.summary.look_alikes] == [["Again", "s5"]]
        assert (service.summary.tightening, faults.current()) == (0, {})
        rate, pair = check_strangers(config, engine.recogniser)
        assert (rate.level, pair.level, pair.text[:12]) == ("ok", "advice", "Again and s5")
        stored = (config.data_dir / FILE).read_text()
        assert (digest(again.id) in stored, again.id in stored) == (True, False)
        engine.remove(again.id)
        engine.gallery_index.refresh()
        service.step()
        assert service.summary.look_alikes == []
    assert digest(again.id) not in (config.data_dir / FILE).read_text()


def test_it_works_only_for_as_long_as_it_has_saved_up(config, enrolled):
    """By this clock a trial takes a second. Nor is a half-tried gallery a reason to relax."""
    seconds, skipped = count(), 0
    (config.data_dir / "tightening.json").write_text('{"matchers": ["asift"], "amount": 1}')
    (config.data_dir / FILE).write_text("{damaged")
    with checking(config, lambda: next(seconds) + skipped) as (_, service, _):
        service.step()
        assert (service.summary.people, service.summary.tightening) == (BURST_S, 1)
        skipped = 1000 / CORE_SHARE
        service.step()
        assert service.summary.people == 2 * BURST_S


@pytest.mark.long
def test_a_live_visit_is_a_trial_and_a_strangers_is_not(config, tmp_path):
    shown = ScriptedView()
    with Engine(config) as engine:
        engine.remove(next(person.id for person in engine.people() if person.name == "s40"))
    tables = {"camera": {"front": Scripted(script=shown)}, "visit": {"left_after_s": 0.3}}
    with Node(configured(tmp_path, **CHAIN, **tables)) as node:

        def seen():
            newest = node.newest("front")
            return newest and [face.person and face.person.name for face in newest.faces]

        for shown.who, faces in (("s40", [None]), (None, []), ("s5", ["s5"]), (None, [])):
            until(lambda faces=faces: seen() == faces)
        found = until(lambda: (found := node.health().strangers) and found.visits and found, 60)
        assert found.visits == 1


def site(people, margins, visits=1):
    """Each margin makes two more people a pair."""
    trials = {str(n): [Trial("")] * visits for n in range(people)}
    for n, margin in enumerate(margins):
        trials[str(2 * n)] = [Trial(str(2 * n + 1), margin)] * visits
        trials[str(2 * n + 1)] = [Trial(str(2 * n), margin)] * visits
    return Estimate(trials)


@given(st.integers(22, 60), st.floats(0, 20), st.lists(st.floats(2, 20), max_size=10), st.integers(1, 9))
def test_doubles_never_tighten_however_often_they_come(people, any_margin, clear, visits):
    assert site(people, [any_margin, *clear], visits).tightening(PROMISED, 0) == 0


@given(st.lists(st.floats(0, 3), max_size=20), st.sampled_from([0, 0.3, 1, 2]))
def test_tightening_is_bounded_and_settles(margins, present):
    estimate = site(60, margins)
    amount = estimate.tightening(PROMISED, present)
    assert 0 <= amount <= MOST_TIGHTENING
    assert estimate.tightening(PROMISED, amount) == amount
    low, high = estimate.interval(amount)
    assert low <= estimate.rate(amount) <= high


@pytest.mark.parametrize(("times", "least", "most"), [(1, 0, 1), (30, 90, 100)])
def test_of_a_hundred_sites_it_tightens_those_that_break_the_promise(times, least, most):
    random = np.random.default_rng(0)
    pairs = random.binomial(250, times * PROMISED, 100)
    sites = (site(500, random.exponential(np.log10(np.e), count)) for count in pairs)
    assert least <= sum(each.tightening(PROMISED, 0) > 0 for each in sites) <= most
