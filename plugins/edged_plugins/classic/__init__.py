"""What the Haar detector and the classic matchers are made of. Nothing here is a neural network."""

from pathlib import Path

from edged.api import VisitCosts

FITTED = Path(__file__).parent / "fitted"
"""Parameters fitted by `benchmarks/fit_classic`."""
DESCRIPTORS = FITTED / "descriptors.npz"
OCCLUSION = FITTED / "occlusion.npz"
VISIT_COSTS = VisitCosts(first=0.62, per_decade=0.67, run_credit=0.71, far_look=0.1)
"""Fitted on the `classic` profile's chain by `benchmarks.fit_decision`."""
