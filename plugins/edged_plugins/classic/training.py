"""The offline half of Probabilistic Similarity: warps and SSD statistics for each pose."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edged.api import Face, Floats, UserError
from edged_plugins.classic.frontal import yaw_deg
from edged_plugins.classic.landmarks import mirrored
from edged_plugins.classic.likelihood import SMALLEST_SSD, Parameters, Photos, template_of
from edged_plugins.classic.lucas_kanade import fit_warps, identity
from edged_plugins.classic.patches import Patches

POSES_DEG = np.array([-75, -45, -22, 0, 22, 45, 75])
FEWEST_PEOPLE = 5
MOST_FACES = 300
"""Of each pose; more would change little."""


class Labelled(NamedTuple):
    person: str
    photo: int
    face: Face


def _mirror(face: Face) -> Face:
    width = face.bgr.shape[1]
    box = face.box._replace(x=width - face.box.x - face.box.width)
    return Face(cv2.flip(face.bgr, 1), box, mirrored(face.points(), width))


def _by_pose(people: Mapping[str, Sequence[Face]]) -> dict[int, list[Labelled]]:
    """Turned faces also serve, mirrored, for the other side. Everyone's first photos come first."""
    poses: dict[int, list[Labelled]] = {pose: [] for pose in POSES_DEG.tolist()}
    for person, faces in people.items():
        for photo, face in enumerate(faces):
            pose = int(POSES_DEG[np.abs(POSES_DEG - yaw_deg(face)).argmin()])
            poses[pose].append(Labelled(person, photo, face))
            if pose:
                poses[-pose].append(Labelled(person, photo, _mirror(face)))
    return {pose: sorted(own, key=lambda each: each.photo)[:MOST_FACES] for pose, own in poses.items()}


def _statistics(
    patches: Patches, fitted: Parameters, fronts: Sequence[Labelled], probes: Sequence[Labelled]
) -> Floats:
    gallery = Photos.of([template_of(each.face, patches, fitted, yaw_deg(each.face)) for each in fronts])
    ssd = [gallery.ssd(template_of(each.face, patches, fitted, yaw_deg(each.face))) for each in probes]
    logs = np.log(np.maximum(ssd, SMALLEST_SSD))
    same = np.array([[probe.person == front.person for front in fronts] for probe in probes])
    itself = np.array([[probe is front for front in fronts] for probe in probes])
    classes = logs[same & ~itself], logs[~same]
    return np.array([row for own in classes for row in (own.mean(axis=0), own.std(axis=0) + 1e-3)])


def train(people: Mapping[str, Sequence[Face]], patches: Patches) -> Parameters:
    """Poses in which too few people also have a frontal photo are left out."""
    poses = _by_pose(people)
    fronts = poses[0]
    first = {each.person: each for each in reversed(fronts)}
    pairs = {
        pose: [(first[each.person], each) for each in own if first.get(each.person, each) is not each]
        for pose, own in poses.items()
    }
    counts = {pose: len({front.person for front, _ in own}) for pose, own in pairs.items()}
    if counts[0] < FEWEST_PEOPLE:
        raise UserError(
            f"Training needs {FEWEST_PEOPLE} people with two frontal photos each, and there are {counts[0]}."
        )
    known = [pose for pose, count in counts.items() if count >= FEWEST_PEOPLE]

    def warps(pose: int) -> Floats:
        pictures = np.array([[patches.for_alignment(each.face) for each in pair] for pair in pairs[pose]])
        return fit_warps(pictures[:, 0], pictures[:, 1], patches.grid, coarse=not patches.frontal)

    fitted = Parameters(
        np.array([np.mean([yaw_deg(each.face) for each in poses[pose]]) if pose else 0 for pose in known]),
        np.array([warps(pose) if pose else identity(patches.grid) for pose in known], np.float32),
        np.empty(0),
    )
    if not patches.frontal:
        statistics = [_statistics(patches, fitted, fronts, poses[pose]) for pose in known]
        return fitted._replace(statistics=np.array(statistics))
    # One threshold has to hold strangers in every pose, so all poses share one scale. Equal deviations keep
    # a single look-alike patch from outweighing the rest.
    shared = _statistics(patches, fitted, fronts, fronts)
    shared[1::2] = np.sqrt((shared[1::2] ** 2).mean(axis=0))
    return fitted._replace(statistics=np.array([shared] * len(known)))
