"""What people run today, each as its own documentation advises. A peer gives the names in one frame."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks import datasets as data
from benchmarks.stock import Stock
from edged.api import Pixels
from edged.evaluation.capacity import Timing
from edged_plugins.classic.cascades import load_cascade

Peer = Callable[[Pixels], Sequence[str | None]]
People = Mapping[str, Sequence[Pixels]]


def opencv_loop(enrolled: People) -> Peer:
    stock = Stock(data.folder("EDGED_MODELS"))
    vectors = {
        f"{name}/{n}": stock.largest(bgr) for name, own in enrolled.items() for n, bgr in enumerate(own)
    }
    gallery = {key: vector for key, vector in vectors.items() if vector is not None}
    return lambda bgr: [key and key.partition("/")[0] for key in stock.identify(bgr, gallery)]


def haar_loop(profiles: bool) -> Peer:
    """Detection alone, down to our own default of 30 pixels. With `profiles`, by the cascades we use."""
    frontal, profile = load_cascade("frontalface_alt2"), load_cascade("profileface")

    def detect(bgr: Pixels) -> list[None]:
        grey = cv2.equalizeHist(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY))
        passes = [(frontal, grey), *([(profile, grey), (profile, cv2.flip(grey, 1))] if profiles else [])]
        return [None for cascade, view in passes for _ in cascade.detectMultiScale(view, minSize=(30, 30))]

    return detect


def affine_feature(crops: Sequence[Pixels]) -> Callable[[Pixels], int]:
    """ASIFT on both sides and a brute-force ratio test, as in OpenCV's sample. Gives the best crop."""
    asift, matcher = cv2.AffineFeature.create(cv2.SIFT.create()), cv2.BFMatcher(cv2.NORM_L2)
    gallery = [asift.detectAndCompute(crop, None)[1] for crop in crops]

    def best(crop: Pixels) -> int:
        probe = asift.detectAndCompute(crop, None)[1]
        pairs = (matcher.knnMatch(probe, own, k=2) for own in gallery)
        return int(np.argmax([sum(a.distance < 0.75 * b.distance for a, b in own) for own in pairs]))

    return best


def dlib_loop(enrolled: People, frames: Sequence[Pixels]) -> tuple[Timing, list[list[str | None]]] | None:
    """`face_recognition`, in the Python that $EDGED_DLIB_PYTHON names: it has no wheels of its own."""
    if not (python := os.environ.get("EDGED_DLIB_PYTHON")):
        return None
    photos = {f"{name}/{n}": bgr for name, own in enrolled.items() for n, bgr in enumerate(own)}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "input.npz"), frames=np.array(frames), **photos)
        command = [python, "-Wignore", Path(__file__).with_name("dlib_peer.py"), Path(folder, "input.npz")]
        result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    low, median, high = sorted(result["ms"])
    return Timing(median, low, high), result["names"]
