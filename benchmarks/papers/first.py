"""Table 1 and Figures 4 and 6 of Gao and Lee."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.markdown import DOCS, table
from benchmarks.papers import published
from benchmarks.papers.plot import plot
from benchmarks.papers.poses import BALANCES, BOTH, MATCHERS, UNTOLD, Measured, PoseSet, cpu_ms, pose_sets

PLOT = "images/papers.png"
BEYOND_THE_PAPER = (30, 100, 4000)


def _pose_tables(sets: Sequence[Measured]) -> Iterator[str]:
    yield table(
        ["The paper: FERET, 200 people", *(f"{angle}°" for angle in published.ANGLES), "Mean"],
        [[method, *shares, int(np.mean(shares) + 0.5)] for method, (shares, _) in published.TABLE_1.items()],
    )
    for own in sets:
        lines = {method: own.rank_1(method) for method in (*published.TABLE_1, UNTOLD)}
        lines["Face found"] = own.found
        yield table(
            [f"Ours: {own.name}, {own.people} people", *(f"{a}°" for a in own.angles), "Mean, turned"],
            [[title, *(f"{s:.0f}" for s in (*line, own.turned(line)))] for title, line in lines.items()],
        )


def pose_tables(sets: Sequence[Measured]) -> str:
    return "\n\n".join(_pose_tables(sets))


def sweep_table(sets: Sequence[Measured]) -> str:
    balances = [*BALANCES, *BEYOND_THE_PAPER]
    rows = [[own.name, *(f"{own.mean(BOTH, balance):.0f}" for balance in balances)] for own in sets]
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
    return f"""\
## The first paper: ASIFT and probabilistic similarity

Gao and Lee's seven methods, each with `preset = "paper"` on Haar crops. `python -m benchmarks.papers` prints
this section and the next. One frontal photo of each person is enrolled, and the figures are rank-1 in
percent. A face that is not found is a miss, and a tie among n people counts as 1/n. "Mean, turned" covers 15°
to 45° on both sides.

We do not have FERET; [whoever does can run it](evaluating.md#running-feret). We use London's test half (at
0° the probe smiles) and Pointing (series 1 enrolled, series 2 probed; one probe is worth
{100 / pointing.people:.0f} points). The PS warps and the OSS background were fitted on other people. As in
the paper, PS is told each probe's pose; a camera has to estimate it, which the last row for PS shows.

### Accuracy by pose (Table 1, Figure 6)

![Rank-1 by pose, and by λ]({PLOT})

{pose_tables(sets)}

- **We do not reach the published level.** Near the front the methods work, and all fall off with the angle,
  as in the paper, but much sooner, though our galleries are smaller. The protocols differ: London's nearest
  turn is 45°, Pointing's probes come from another sitting, and Haar's box leaves out the hair and collar
  that the paper's pictures may include. Without FERET we cannot say how much each explains.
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
