import argparse
from functools import cache

from benchmarks import fit_classic
from benchmarks.fit_classic import descriptors, landmarks, occlusion, people, ps

portraits = cache(people.portraits)
PARTS = {
    "landmarks": lambda: landmarks.fit_landmarks(portraits()),
    "descriptors": lambda: descriptors.fit_descriptors(portraits()),
    "occlusion": lambda: occlusion.fit_occlusion(portraits()),
    "ps": lambda: ps.fit_default(portraits()),
    "ps:paper": ps.fit_paper,
}
"""Each rests on those before it."""

parser = argparse.ArgumentParser(description=fit_classic.__doc__)
parser.add_argument("--only", choices=PARTS, action="append")
chosen = parser.parse_args().only or PARTS
for name, fit in PARTS.items():
    if name in chosen:
        print(f"Fitting {name}", flush=True)
        fit()
