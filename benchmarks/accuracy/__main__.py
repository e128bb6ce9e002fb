from functools import partial

from benchmarks.accuracy import defects, enrolled, galleries, strangers, versus_stock, videos
from benchmarks.accuracy.profiles import CLASSIC, NEURAL
from benchmarks.markdown import DOCS, regenerate

FOR_EACH_PROFILE = {
    "strangers": strangers.section,
    "defects": defects.section,
    "named": enrolled.named_table,
    "rank": enrolled.rank_table,
    "videos": videos.section,
}

regenerate(
    DOCS / "accuracy.md",
    {
        **{
            f"{profile.name}-{name}": partial(section, profile)
            for profile in (NEURAL, CLASSIC)
            for name, section in FOR_EACH_PROFILE.items()
        },
        "galleries": galleries.large_table,
        "groups": galleries.groups_table,
        "photos": galleries.photos_table,
        "ablation": partial(enrolled.ablation_table, CLASSIC),
        "shortlists": partial(enrolled.shortlist_sentence, CLASSIC),
        "lfw": versus_stock.lfw_table,
        "visits": versus_stock.visits_table,
        "mixes": versus_stock.mixes_table,
    },
)
