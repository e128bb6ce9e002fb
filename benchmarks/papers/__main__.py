import argparse
from pathlib import Path

from benchmarks import papers
from benchmarks.papers import first
from benchmarks.papers.poses import Measured, feret

parser = argparse.ArgumentParser(description=papers.__doc__)
parser.add_argument("--feret", type=Path, metavar="DIR", help="run only the first paper's tables, on FERET")
if folder := parser.parse_args().feret:
    sets = [Measured(feret(folder))]
    print(first.pose_tables(sets), first.sweep_table(sets), sep="\n\n")
else:
    print(papers.section())
