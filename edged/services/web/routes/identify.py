"""Who is in a picture."""

from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request

from edged.api import load_photo
from edged.enrolment.images import identified
from edged.services.web.console import Shared
from edged.services.web.routes.photos import RAW_BODY, picture_in

router = APIRouter()


@router.post("/identify", openapi_extra=RAW_BODY)
async def identify(request: Request, console: Shared) -> dict[str, list[dict[str, Any]]]:
    """The faces in the picture that is the request's body. It is not kept, and causes no event."""
    picture, node = await picture_in(request), console.node

    def work() -> list[dict[str, Any]]:
        faces = node.recogniser.find_faces(load_photo(picture))
        node.gallery_index.refresh(within_s=2)  # A client may have enrolled or removed someone just now.
        return [face.payload() for face in identified(faces, node.gallery_index)]

    return {"faces": await to_thread.run_sync(work, limiter=request.app.state.enrolling)}
