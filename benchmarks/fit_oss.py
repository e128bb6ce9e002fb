"""Rewrites the background set of the `oss` matcher: `python -m benchmarks.fit_oss`.

It holds LBP histograms of London's training half (DeBruine and Jones 2017, CC BY 4.0) and of ORL's fitting
people (Olivetti Research Laboratory).
"""

from benchmarks import datasets as data
from edged_plugins.classic.oneshot import write_background
from edged_plugins.matchers.baselines import OSS_BACKGROUND


def main() -> None:
    samples = data.london("train", "neutral_front|neutral_left_3quarter|smiling_right_3quarter")
    samples += [s for s in data.orl() if s.person in data.ORL_FITTING and s.path.stem in ("1", "5", "9")]
    features = data.features_of(data.config_of("haar", ["lbp"]))
    faces = [face for face in map(features.face, samples) if face]
    write_background(faces, OSS_BACKGROUND)
    print(f"{OSS_BACKGROUND}: {len(faces)} faces")


if __name__ == "__main__":
    main()
