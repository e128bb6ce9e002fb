import pytest
from typer.testing import CliRunner

from edged.cli import build_app
from edged.demo.photos import write_people


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A config, and people/ with four photos each of four people."""
    site = tmp_path_factory.mktemp("site")
    write_people(site / "people", ["s5", "s10", "s12", "s22"], range(1, 5))
    (site / "edged.toml").write_text("")
    return site


@pytest.fixture(scope="module")
def edged(site):
    def run(*arguments, config=site / "edged.toml"):
        arguments = [str(argument) for argument in ("-c", config, *arguments)]
        return CliRunner().invoke(build_app(), arguments, catch_exceptions=False)

    return run
