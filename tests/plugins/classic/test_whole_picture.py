import pytest

from edged.api import UserError
from edged.config import parse_config
from edged.recognition import Recogniser
from support.scenes import doorway


@pytest.mark.long
def test_the_whole_picture_ranks_by_the_wall_and_so_names_nobody(tmp_path, faces):
    def verdict(framing, shown):
        config = parse_config({"matcher": {"sift": {"preset": "paper", "framing": framing}}}, tmp_path)
        recogniser = Recogniser(config, config.context())
        people = {person: recogniser.find_faces(bgr)[:1] for person, bgr in enrolled.items()}
        index = recogniser.index_of(people, recogniser.template)
        return recogniser.identify(recogniser.find_faces(shown)[0], index)

    def before(wall, person, number):
        return faces.frame(person, number, (320, 240), 1.5, doorway(wall) * 3)

    enrolled = {"s5": before(1, "s5", 1), "s10": before(2, "s10", 1)}
    assert verdict("face", before(2, "s5", 2)).candidates[0].identity.name == "s5"
    by_the_wall = verdict("picture", before(2, "s5", 2))
    assert (by_the_wall.candidates[0].identity.name, by_the_wall.reason) == ("s10", "uncalibrated")


def test_only_the_paper_presets_take_it(tmp_path):
    with pytest.raises(UserError, match='goes with preset "paper"'):
        parse_config({"matcher": {"asift": {"framing": "picture"}}}, tmp_path)


@pytest.mark.parametrize("use", ["sift", "asift", "ps", "lbp", "lgbp", "oss"])
def test_no_calibration_ships_for_it(tmp_path, use):
    config = parse_config({"matcher": {use: {"preset": "paper", "framing": "picture"}}}, tmp_path)
    assert not Recogniser(config, config.context()).fusion.can_name
