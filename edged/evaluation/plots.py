"""The plots of the HTML report, as SVG."""

import io
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator, PercentFormatter

from edged.evaluation.figures import cmc, figures, trade_off
from edged.evaluation.report import Report
from edged.text import printable

MOST_RANKS = 25
MOST_GROUPS = 30
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A label may hold dollar signs.
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.alpha": 0.3,
}


def _axes(x_label: str, y_label: str, width_in: float = 5.4) -> Axes:
    axes = Canvas((width_in, 3.9), layout="constrained").subplots()
    axes.set(xlabel=printable(x_label), ylabel=y_label, ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def _svg(axes: Axes, report: Report) -> bytes:
    canvas, file = axes.get_figure(root=True), io.BytesIO()
    assert canvas is not None
    if len(report.results) > 1:
        names = [printable(result.name) for result in report.results]
        drawn = [bars[0] for bars in axes.containers if isinstance(bars, BarContainer)] or list(axes.lines)
        columns = int(canvas.get_figwidth() // 2.5)
        canvas.legend(drawn, names, loc="outside upper center", ncols=columns, frameon=False)
    canvas.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def _ranks(report: Report) -> Axes:
    axes = _axes("Rank", "Right person at this rank or better")
    for result in report.results:
        shares = cmc(result.run.trials, len(report.split.enrolled))[:MOST_RANKS]
        axes.plot(np.arange(len(shares)) + 1, shares, marker=".")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return axes


def _trade_off(report: Report) -> Axes:
    axes = _axes("Strangers named", "Enrolled people missed")
    for result in report.results:
        named, missed = trade_off(result.run.trials)
        axes.step(named[1:], missed[1:], where="post")
    axes.set(xlim=(min(0.1, 1 / len(report.split.probes)), 1), xscale="log")
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.xaxis.set_minor_formatter("")
    return axes


def _by_label(report: Report, label: str) -> Axes:
    axes = _axes(label, "Ranked first", 11)
    width = 0.8 / len(report.results)
    for number, result in enumerate(report.results):
        groups = report.groups(label, result)
        found = [figures(trials)["rank_1"] for trials in groups.values()]
        shares = np.array([figure.rate.share for figure in found])
        errors = np.abs(np.array([figure.interval for figure in found]).T - shares)
        places = np.arange(len(groups))
        axes.bar(places - 0.4 + (number + 0.5) * width, shares, width, yerr=errors, ecolor="#0006")
        axes.set_xticks(places, [printable(value)[:24] for value in groups], rotation=90 * (len(groups) > 13))
    axes.grid(False, axis="x")
    return axes


def plots(report: Report) -> Iterator[tuple[str, bytes]]:
    """Each with its title."""
    with mpl.rc_context(STYLE):
        yield "How far down the list the right person is (CMC)", _svg(_ranks(report), report)
        yield "Misses against strangers named, over all thresholds", _svg(_trade_off(report), report)
        for label, values in report.labels.items():
            if len(set(values.values())) <= MOST_GROUPS:
                yield f"Ranked first, by {label}", _svg(_by_label(report, label), report)
