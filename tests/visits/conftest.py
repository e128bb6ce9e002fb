import pytest

from edged.config import parse_config
from edged.evaluation.player import Player
from support.scenes import PROFILES


@pytest.fixture(scope="session", params=list(PROFILES))
def player(request, faces, tmp_path_factory):
    """Each profile, with photos 1 to 3 of s5 and s10 enrolled."""
    tables = PROFILES[request.param]
    if request.param == "neural":
        tables = {**tables, "models_dir": request.getfixturevalue("models_dir")}
    player = Player(parse_config(tables, tmp_path_factory.mktemp("pipeline")))
    return player.enrol({person: [faces.photo(person, n) for n in (1, 2, 3)] for person in ("s5", "s10")})
