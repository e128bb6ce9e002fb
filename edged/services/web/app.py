"""The application: its pages, and which routes need which sign-in."""

from pathlib import Path
from typing import Any

from anyio import CapacityLimiter
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from edged.api import UserError
from edged.services.web.console import Conflict, Console, Overrulable, known_query, permitted, signed_in
from edged.services.web.guard import Guard
from edged.services.web.routes import (
    audit,
    doors,
    identify,
    kiosk,
    people,
    photos,
    review,
    session,
    status,
    visits,
)
from edged.text import printable

STATIC = Path(__file__).with_name("static")


def _refused(request: Request, error: Exception) -> JSONResponse:
    text = printable(error)
    detail = {"detail": text[:1].upper() + text[1:]}
    if isinstance(error, Conflict):
        return JSONResponse({**detail, "current": error.current}, 409)
    return JSONResponse(detail | (error.why if isinstance(error, Overrulable) else {}), 400)


def _invalid(request: Request, error: Exception) -> JSONResponse:
    """One sentence, and without the input, which may be a password."""
    assert isinstance(error, RequestValidationError)
    faults = (
        f"{'.'.join(map(str, fault['loc'][1:])) or 'body'}: {fault['msg'].removeprefix('Value error, ')}"
        for fault in error.errors()[:5]
    )
    # Our own checks raise ValueError with a sentence. The parser's other messages are for programmers.
    ours = (f["msg"].removeprefix("Value error, ") for f in error.errors() if f["type"] == "value_error")
    plain = printable(next(ours, "something here is missing, too long or in the wrong form; check it"))
    return JSONResponse({"detail": printable("; ".join(faults)), "plain": plain[:1].upper() + plain[1:]}, 422)


def build_app(console: Console) -> FastAPI:
    app = FastAPI(title="edged", version=status.VERSION, openapi_url=None)
    app.state.console = console
    # One at a time each: they take much memory, and the cameras need the other cores.
    app.state.hashing, app.state.enrolling = CapacityLimiter(1), CapacityLimiter(1)
    options = console.options
    app.add_middleware(
        Guard, names=(*options.names, options.host), max_upload_bytes=options.max_upload_mb << 20
    )
    app.add_exception_handler(UserError, _refused)
    app.add_exception_handler(RequestValidationError, _invalid)

    strict = Depends(known_query)
    app.include_router(session.public, prefix="/api", dependencies=[strict])
    app.include_router(kiosk.router, prefix="/api", dependencies=[Depends(signed_in), strict])
    for module in (status, session, people, photos, identify, doors, visits, review, audit):
        app.include_router(module.router, prefix="/api", dependencies=[Depends(permitted), strict])

    @app.get("/api/openapi.json", dependencies=[Depends(permitted), strict])
    def schema() -> dict[str, Any]:
        """This API's OpenAPI description."""
        return app.openapi()

    @app.get("/", include_in_schema=False)
    async def console_page() -> FileResponse:
        return FileResponse(STATIC / "console.html")

    @app.get("/kiosk", include_in_schema=False)
    async def kiosk_page() -> FileResponse:
        return FileResponse(STATIC / "kiosk.html")

    app.mount("/static", StaticFiles(directory=STATIC))
    return app
