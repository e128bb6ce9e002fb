import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from edged.api import MatcherOptions, UserError, hookimpl
from edged.config import load_config, parse_config
from edged.config.reference import reference
from edged.registry import Registry, installed


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "site.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "site.toml")

    return load


def test_an_empty_config_is_the_classic_profile(load, tmp_path):
    config = load("")
    assert (config.detector.use, list(config.matcher)) == ("haar", ["asift", "ps", "bayes"])
    assert config.data_dir == tmp_path / "data"
    assert config.decision.false_match_rate == 0.001


def test_matchers_keep_their_order_and_may_have_any_name(load):
    config = load('[matcher.ps]\n[matcher.old]\nuse = "asift"\n')
    assert [(name, options.use) for name, options in config.matcher.items()] == [
        ("ps", "ps"),
        ("old", "asift"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[decison]", "decison: unknown key; did you mean 'decision'"),
        ("[decision]\nfalse_match = 1", "decision.false_match: unknown key; did you mean 'false_match_rate'"),
        ("[decision]\nfalse_match_rate = 5", "decision.false_match_rate: Input should be less than"),
        ("[decision]\nfalse_match_rate = nan", "decision.false_match_rate: "),
        ("[decision]\nmust_agree = ['asif']", "no matcher named 'asif'; did you mean 'asift'"),
        ("[matcher.baies]", "matcher.baies: no matcher named 'baies'; did you mean 'bayes'"),
        ("[matcher.bayes]\nshortlst = 3", "matcher.bayes.shortlst: unknown key; did you mean 'shortlist'"),
        ("[matcher.bayes]\npreset = 'papr'", "no preset 'papr'"),
        ("[detector]\nuse = 'har'", "detector: no detector named 'har'; did you mean 'haar'"),
        ("[sink.family]\nurls = []", "a table with a name of your own needs `use`"),
        ("[sink.apprise]\nurls = 'json://a'", "sink.apprise.urls: this should be a list"),
        ("[camera]\nurl = 'a.mp4'", "each camera needs a table with a name"),
        ("[camera.front]\nulr = 'a.mp4'", "camera.front.ulr: unknown key; did you mean 'url'"),
        ("[camera.'a/#']\nurl = 'a.mp4'", "this name goes into MQTT topics"),
        ("[mqtt]\nhots = 'a'", "mqtt.hots: unknown key; did you mean 'host'"),
        ("node = 'a+b'", "node: use 1 to 64 letters"),
        ("node = ", "not valid TOML"),
        ("#" * 2**20 + "#", "larger than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_file_the_key_and_the_nearest_name(load, text, message):
    with pytest.raises(UserError, match=rf"site\.toml: .*{re.escape(message)}"):
        load(text)


def test_a_file_as_notepad_saves_it_reads_the_same(load):
    assert load('node = "porch"\r\n[matcher.ps]\r\n', "utf-8-sig") == load('node = "porch"\n[matcher.ps]\n')
    with pytest.raises(UserError, match="save it as UTF-8"):
        load('node = "porch"', "utf-16")


def test_only_options_that_change_scores_change_the_fingerprint(load):
    plain, listed, paper = (
        load(f"[matcher.bayes]\n{line}").matcher["bayes"].fingerprint()
        for line in ("", "shortlist = 7", "rounds = 2")
    )
    assert plain == listed != paper


def test_two_plugins_with_one_name_are_an_error_only_when_it_is_used():
    class Clash(MatcherOptions):
        use = "ps"

    registry = Registry([SimpleNamespace(edged_stages=hookimpl(lambda: [Clash]))])
    assert list(parse_config({"matcher": {"asift": {}}}, Path(), registry=registry).matcher) == ["asift"]
    with pytest.raises(UserError, match="defined by both"):
        parse_config({"matcher": {"ps": {}}}, Path(), registry=registry)


def test_the_option_reference_is_current():
    written = (Path(__file__).parents[2] / "docs/options.md").read_text(encoding="utf-8")
    assert written == reference(installed()), "run `make reference`"
    assert "|  |\n" not in written, "an option has no description"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('node =\u00a0"porch"', "no-break space"),
        ("node = \u201cporch\u201d", "left double quotation mark"),
        ('```toml\nnode = "porch"\n```', "grave accent"),
        ('data_dir = ""', "data_dir: the path is empty"),
        ('node = "porch', "not valid TOML"),
    ],
)
def test_what_pasting_leaves_behind_is_named(tmp_path, text, cause):
    (tmp_path / "edged.toml").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=cause):
        load_config(tmp_path / "edged.toml")
