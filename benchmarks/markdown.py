"""Markdown for the generated pages."""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The first column is text; the others are figures."""
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def regenerate(page: Path, sections: Mapping[str, Callable[[], str]]) -> None:
    """Rewrites the page between `<!-- NAME -->` and `<!-- end -->`: the names given as arguments, or all."""
    parser = argparse.ArgumentParser(description=f"Measures the tables of {page.name} again.")
    parser.add_argument("sections", nargs="*", default=list(sections), help=", ".join(sections))
    for name in parser.parse_args().sections:
        block = re.compile(rf"(?<=<!-- {re.escape(name)} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        if name not in sections or not block.search(page.read_text(encoding="utf-8")):
            parser.error(f"{page.name} has no section {name}")
        began_s = time.monotonic()
        text = sections[name]().strip()
        before, after = block.split(page.read_text(encoding="utf-8"), maxsplit=1)
        page.write_text(f"{before}{text}\n{after}", encoding="utf-8")
        print(f"{name}, in {time.monotonic() - began_s:.0f} s:\n{text}\n", file=sys.stderr, flush=True)
