"""Figures 6 and 4 of the first paper, theirs beside ours."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.papers import published
from benchmarks.papers.poses import BALANCES, BOTH, Measured


def plot(sets: Sequence[Measured], path: Path) -> None:
    theirs = {method: shares for method, (shares, _) in published.TABLE_1.items()}
    panels = [("The paper: FERET", published.ANGLES, theirs)]
    panels += [(f"Ours: {s.name}", s.angles, {method: s.rank_1(method) for method in theirs}) for s in sets]
    figure = Figure((9.6, 6.6), layout="constrained")
    *by_pose, by_balance = figure.subplots(2, 2).flat
    for axes, (title, angles, lines) in zip(by_pose, panels, strict=True):
        for (method, shares), marker in zip(lines.items(), "v^sDxo*", strict=True):
            colour = "k" if method == BOTH else None
            axes.plot(angles, shares, marker=marker, markersize=4, linewidth=1.3, color=colour)
        axes.set(title=title, xlabel="Pose, degrees", ylabel="Rank-1, %", xticks=angles)
    figure.legend(by_pose[0].lines, theirs, loc="outside upper center", ncols=7, frameon=False)
    for own, style in zip(sets, (".-k", ".--k"), strict=True):
        by_balance.plot(BALANCES, own.sweep(), style, label=own.name)
    by_balance.set(title="Ours: ASIFT-PS by λ", xlabel="λ", ylabel="Mean rank-1, turned, %", xticks=BALANCES)
    by_balance.legend(frameon=False)
    for axes in figure.axes:
        axes.set_ylim(-2, 102)
        axes.grid(alpha=0.3)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)
