import cv2

from support.servers import until
from tests.services.web.site import png


def test_a_blurred_face_is_not_captured_and_is_marked_if_uploaded(start, faces):
    site = start(door=None)
    person = f"/people/{site.enrol('Ada', 's5')}"

    def capture(bgr):
        site.scene.bgr = bgr
        until(lambda: (step := site.node.newest("front")) and step.frame.bgr is bgr)
        return site.api.post(f"{person}/capture?camera=front&force=true")

    smeared = cv2.blur(faces.frame("s5", 2), (24, 1))
    refused = capture(smeared)
    assert refused.is_client_error and "blurred" in refused.text
    assert capture(faces.frame("s5", 2)).json()["status"] == "added"
    assert site.api.get(person).json()["photo_defects"] == {}

    site.api.post(f"{person}/photos?force=true", content=png(smeared)).raise_for_status()
    shown = site.api.get(person).json()
    assert shown["photo_defects"] == {shown["photo_keys"][2]: "blurred"}
