import pytest

from edged.bench.footage import Player
from edged.config import parse_config


@pytest.fixture(scope="session")
def player(faces, tmp_path_factory):
    """The classic profile, with s5 and s10 enrolled."""
    player = Player(parse_config({}, tmp_path_factory.mktemp("pipeline")))
    return player.enrol({person: [faces.photo(person, n) for n in (1, 2, 3)] for person in ("s5", "s10")})
