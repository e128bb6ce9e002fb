"""Times `face_recognition` with its defaults. It runs in a Python of its own, without edged."""

import json
import sys
import time

import face_recognition
import numpy as np


def main() -> None:
    with np.load(sys.argv[1]) as stored:
        rgb = {key: np.ascontiguousarray(stored[key][..., ::-1]) for key in stored}
    frames = rgb.pop("frames")
    known = [
        (key, vector) for key, photo in rgb.items() for vector in face_recognition.face_encodings(photo)[:1]
    ]

    def name(vector: np.ndarray) -> str | None:
        distances = face_recognition.face_distance([vector for _, vector in known], vector)
        return known[distances.argmin()][0].partition("/")[0] if distances.min() <= 0.6 else None

    times = []
    for _ in range(3):
        began = time.process_time()
        names = [[name(vector) for vector in face_recognition.face_encodings(frame)] for frame in frames]
        times.append((time.process_time() - began) * 1000 / len(frames))
    json.dump({"ms": times, "names": names}, sys.stdout)


if __name__ == "__main__":
    main()
