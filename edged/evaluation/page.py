"""The report as one HTML file that needs nothing else: no script, no network."""

import base64
import html
from collections.abc import Iterator
from pathlib import Path

import cv2

from edged.api import Box, centred, warp
from edged.evaluation.features import Features
from edged.evaluation.mistakes import Mistake, worst_mistakes
from edged.evaluation.plots import plots
from edged.evaluation.report import NOTES, Report, Result, Table
from edged.evaluation.samples import Sample
from edged.text import printable

THUMBNAIL_PX = 160
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def _text(text: object) -> str:
    return html.escape(printable(text))


def _image(kind: str, content: bytes, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return f'<img alt="{_text(description)}" src="{source}">'


def _thumbnail(features: Features, sample: Sample) -> bytes:
    face = features.face(sample)
    bgr = face.bgr if face else features.picture(sample)
    box = face.box.scaled(1.4) if face else Box(0, 0, bgr.shape[1], bgr.shape[0])
    scale = THUMBNAIL_PX / max(box.width, box.height)
    matrix = centred(box.centre, scale, THUMBNAIL_PX)
    return cv2.imencode(
        ".jpg", warp(bgr, matrix, (THUMBNAIL_PX, THUMBNAIL_PX)), (cv2.IMWRITE_JPEG_QUALITY, 85)
    )[1].tobytes()


def _table(table: Table) -> Iterator[str]:
    yield f'<h2>{_text(table.title)}</h2><div class="scroll"><table><thead><tr><td></td>'
    yield from (f"<th>{_text(column)}</th>" for column in table.columns)
    yield "</tr></thead><tbody>"
    for title, cells in table.rows:
        yield f"<tr><th>{_text(title)}</th>"
        yield from (f"<td><b>{cell.value}</b> <small>{cell.detail}</small></td>" for cell in cells)
        yield "</tr>"
    yield "</tbody></table></div>"


def _card(report: Report, result: Result, mistake: Mistake) -> Iterator[str]:
    yield '<div class="card"><div class="row">'
    for role, photo in mistake.photos:
        file = report.file(photo)
        picture = _image("jpeg", _thumbnail(result.features, photo), file)
        yield f"<figure>{picture}<figcaption><b>{role}</b><br>{_text(file)}</figcaption></figure>"
    yield f"</div><p>{_text(mistake.caption)}</p></div>"


def _body(report: Report) -> Iterator[str]:
    yield f"<h1>Evaluation of {_text(report.folder)}</h1><p>{report.summary}</p><p><small>{NOTES}</small></p>"
    warnings = [
        f"{result.name}: {warning}"
        for result in report.results
        for warning in result.features.recogniser.warnings
    ]
    yield from (f'<p class="warning">{_text(line)}</p>' for line in (*warnings, *report.errors))
    overall, *by_label = report.tables()
    yield from _table(overall)
    yield '<div class="plots">'
    for title, svg in plots(report):
        yield f"<figure><h3>{_text(title)}</h3>{_image('svg+xml', svg, title)}</figure>"
    yield "</div>"
    for table in by_label:
        yield from _table(table)
    for result in report.results:
        opened = " open" if result is report.results[0] else ""
        yield f"<details{opened}><summary><h2>Worst mistakes: {_text(result.name)}</h2></summary>"
        for title, mistakes in worst_mistakes(result.run, report.split.enrolled).items():
            if mistakes:
                yield f'<h3>{title}</h3><div class="cards">'
                yield from (part for mistake in mistakes for part in _card(report, result, mistake))
                yield "</div>"
        yield "</details>"


def page(report: Report) -> str:
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>edged eval: {_text(report.folder)}</title>",
        f"<style>{Path(__file__).with_suffix('.css').read_text()}</style>",
    )
    return "\n".join((*head, *_body(report), "</html>\n"))
