"""`POST /api/identify`."""

import httpx
import numpy as np

from edged import samples
from tests.services.web.site import png


def test_a_picture_is_identified_and_leaves_no_trace(site):
    ada = site.enrol("Ada", "s5")
    scene = np.random.default_rng(0).integers(60, 68, (480, 640, 3), np.uint8)  # larger than JSON may be
    both = samples.frame("s40", 1, (470, 240), 1.5, samples.frame("s5", 1, (170, 240), 2, scene))
    faces = site.api.post("/identify", content=png(both)).json()["faces"]
    assert [face["person"] for face in faces] == [{"id": ada, "name": "Ada"}, None]
    assert {"box", "score", "threshold", "scores", "candidates", "reason"} <= set(faces[0])
    assert site.api.post("/identify", content=png(samples.blank())).json() == {"faces": []}
    assert site.events == []

    assert site.api.post("/identify", content=b"text").status_code == 400
    assert "not a form" in site.api.post("/identify", files={"file": png(samples.blank())}).text
    assert site.api.post("/identify", content=bytes(2**20 + 1)).status_code == 413
    anonymous = httpx.post(f"{site.url}/api/identify", headers={"X-Requested-With": "x"}, trust_env=False)
    assert anonymous.status_code == 401
