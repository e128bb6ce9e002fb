import argparse
from pathlib import Path

from benchmarks import papers
from benchmarks.markdown import DOCS, regenerate
from benchmarks.papers import first, second
from benchmarks.papers.poses import FACE, PICTURE, Measured, feret

parser = argparse.ArgumentParser(description=papers.__doc__)
parser.add_argument("--feret", type=Path, metavar="DIR", help="print only the first paper's tables, on FERET")
parser.add_argument("sections", nargs="*", help="first, second; default: both")
if folder := parser.parse_args().feret:
    sets = [Measured(feret(folder), view) for view in (PICTURE, FACE)]
    print(first.published_table(), first.pose_tables(sets), first.sweep_table(sets), sep="\n\n")
else:
    regenerate(DOCS / "papers.md", {"first": first.section, "second": second.section})
