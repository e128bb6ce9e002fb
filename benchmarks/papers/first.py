"""Table 1 and Figures 4 and 6 of Gao and Lee."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.markdown import DOCS, table
from benchmarks.papers import published
from benchmarks.papers.plot import plot
from benchmarks.papers.poses import (
    BALANCES,
    BOTH,
    FACE,
    MATCHERS,
    PICTURE,
    UNTOLD,
    VIEWS,
    Measured,
    PoseSet,
    cpu_ms,
    one_sitting,
    pose_sets,
)

PLOT = "images/papers.png"
BEYOND_THE_PAPER = (30, 100, 4000)


def published_table() -> str:
    return table(
        ["The paper: FERET, 200 people", *(f"{angle}°" for angle in published.ANGLES), "Mean"],
        [[method, *shares, int(np.mean(shares) + 0.5)] for method, (shares, _) in published.TABLE_1.items()],
    )


def _pose_tables(sets: Sequence[Measured]) -> Iterator[str]:
    for own in sets:
        lines = {method: own.rank_1(method) for method in (*published.TABLE_1, UNTOLD)}
        lines["Face found"] = own.found
        yield table(
            [
                f"Ours: {own.name}, {own.people} people, {own.view}",
                *(f"{a}°" for a in own.angles),
                "Mean, turned",
            ],
            [[title, *(f"{s:.0f}" for s in (*line, own.turned(line)))] for title, line in lines.items()],
        )


def pose_tables(sets: Sequence[Measured]) -> str:
    return "\n\n".join(_pose_tables(sets))


def framing_table(sets: Sequence[PoseSet]) -> str:
    rows = [
        [
            own.name,
            *(f"{Measured(own, view, ('PS', 'ASIFT')).mean(BOTH):.0f}" for view in VIEWS),
            f"{100 / len(own.enrolled):.0f}",
        ]
        for own in sets
    ]
    return table(["ASIFT-PS, mean of the turned poses", *map(str.capitalize, VIEWS), "Chance"], rows)


def sweep_table(sets: Sequence[Measured]) -> str:
    balances = [*BALANCES, *BEYOND_THE_PAPER]
    rows = [
        [f"{own.name}, {own.view}", *(f"{own.mean(BOTH, balance):.0f}" for balance in balances)]
        for own in sets
    ]
    return table(["λ", *map(str, balances)], rows)


def time_table(photos: PoseSet) -> str:
    times = {method: cpu_ms(method, photos) for method in MATCHERS}
    times[BOTH] = times["ASIFT"] + times["PS"]
    return table(
        ["Milliseconds", "Paper: one comparison", "Ours: one comparison", "Ours: describing a probe, once"],
        [[name, published.TABLE_1[name][1], f"{ms[1]:.3f}", f"{ms[0]:.1f}"] for name, ms in times.items()],
    )


def section() -> str:
    photos = pose_sets()
    london, pointing = sets = [Measured(own) for own in photos]
    plot(sets, DOCS / PLOT)
    right, wrong = london.matches(45)
    sittings = [one_sitting("1"), one_sitting("2")]
    face, picture, no_face, no_head = (
        Measured.together(
            "Pointing, one sitting",
            [
                Measured(own, view, MATCHERS if view in (FACE, PICTURE) else ("PS", "ASIFT"))
                for own in sittings
            ],
        )
        for view in VIEWS
    )
    whole = [Measured(own, PICTURE) for own in photos]
    return f"""\
## The first paper: ASIFT and probabilistic similarity

Gao and Lee's seven methods, each with `preset = "paper"`. One frontal photo of each person is enrolled, and
the figures are rank-1 in percent. A face that is not found is a miss, and a tie among n people counts as 1/n.
"Mean, turned" covers 15° to 45° on both sides.

We do not have FERET; [whoever does can run it](evaluating.md#running-feret). We use London's test half (at
0° the probe smiles) and Pointing, whose 15 people each sat for two series. Across series, the first is
enrolled and the second probed, and one probe is worth {100 / pointing.people:.0f} points.
The PS warps and the OSS background were fitted on other people. As in
the paper, PS is told each probe's pose; a camera has to estimate it, which the last row for PS shows.

### The paper's framing (Table 1)

The paper resizes the whole picture, mentions no crop, and takes all its pictures from one sitting. Here
each of Pointing's two series is enrolled and probed within itself, 180 probes in all: first with
`framing = "picture"`, and then on Haar's box.

{published_table()}

{pose_tables([picture, face])}

With the paper's framing ASIFT-PS reaches {picture.mean(BOTH):.0f}, against the published 91, though among
15 people and not 200. On the face alone it reaches {face.mean(BOTH):.0f}. The paper's ranking is not
reproduced: on whole pictures LBP, its weakest method, reaches {picture.mean("LBP"):.0f}.
PS keeps the warps that were fitted on faces.

### How much is hair, collar and wall

The last two views are the whole picture with a part painted grey on both sides: Haar's box, or a column
2.2 boxes wide, which leaves the wall and the ends of the shoulders.

{framing_table([*sittings, photos[1]])}

**The face is not needed for that level.** Within a sitting, the whole picture gains
{picture.mean(BOTH) - face.mean(BOTH):.0f} points over the face alone, and with the face covered it still
reaches {no_face.mean(BOTH):.0f}. Most of that is hair, ears and collar: the wall and shoulders alone give
{no_head.mean(BOTH):.0f}. Across the two series, the whole picture falls to {whole[1].mean(BOTH):.0f}.
We cannot measure FERET's share, but its protocol allows the same. So no calibration ships for this framing:
it ranks people but names nobody.

### Across sittings, and on London (Table 1, Figure 6)

The plot, the remarks and the rest of this section are for the face alone.

![Rank-1 by pose, and by λ]({PLOT})

{pose_tables([london, whole[0], pointing, whole[1]])}

- **Faces alone do not reach the published level.** Near the front the methods work, and all fall off with
  the angle, as in the paper, but much sooner. London's nearest turn is 45°.
- **ASIFT gains little over SIFT**, as in the paper (87 against 84): {london.mean("ASIFT"):.0f} against
  {london.mean("SIFT"):.0f} on London, and {pointing.mean("ASIFT"):.0f} against {pointing.mean("SIFT"):.0f}
  on Pointing. Flat tilts do not model a nose, and each view adds chance matches: at 45° on London the right
  person gets a median of {right:.0f} matches, and the others {wrong:.0f}.
- **Adding PS helps ASIFT**, as in the paper (87 to 91): to {london.mean(BOTH):.0f} on London and
  {pointing.mean(BOTH):.0f} on Pointing. But on London PS alone beats the sum, which M dominates at λ = 10.
- **Being told the pose does not help PS on Pointing.** Our warps were fitted on London, which has no views
  between 0° and 45°, while the paper fits each pose on half of FERET itself. We have not isolated the cause.
- **The ranking is not reproduced.** The paper has ASIFT-PS first. Here OSS leads on London,
  with {london.mean("OSS"):.0f}; its background holds other London people in the same poses, an advantage
  that it lacks on Pointing. There LBP ({pointing.mean("LBP"):.0f}) and OSS ({pointing.mean("OSS"):.0f}) are
  ahead, by less than 15 people can show. The paper gives no parameters for its three baselines.

### The sweep of λ (Figure 4)

Mean rank-1 of S = M + λ·L over the turned poses. The paper does not give L's scale; ours is the mean over the
400 patches, so λ = 4000 is the paper's 10 with L as a plain sum.

{sweep_table(sets)}

The paper finds λ = 10 good, and our copy of it lacks the figure's values. We see a slow rise and no peak from
1 to 15. The best balance depends on the set: London wants PS nearly alone, which harms Pointing.

### Time (Table 1)

Ours is CPU time on London, on the machine that made this page. The paper's is on a Core i7-4790.

{time_table(photos[0])}

As in the paper, ASIFT is the dearest to compare and PS adds little to it. Our times are far lower: features
are extracted once for each photo, and a comparison is a few array operations. The paper does not say whether
its times include extraction."""
