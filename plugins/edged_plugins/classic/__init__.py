"""What the Haar detector and the classic matchers are made of. Nothing here is a neural network."""

from pathlib import Path

FITTED = Path(__file__).parent / "fitted"
"""Parameters fitted by `benchmarks/fit_classic`."""
DESCRIPTORS = FITTED / "descriptors.npz"
OCCLUSION = FITTED / "occlusion.npz"
