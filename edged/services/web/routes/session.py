"""Signing in and out."""

import logging
import math
from contextlib import suppress
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field

from edged.api import UserError
from edged.services.web.accounts import MAX_PASSWORD_CHARS
from edged.services.web.console import RECEPTION, Body, Shared, Staff, token_of

log = logging.getLogger(__name__)
public = APIRouter()
router = APIRouter()


class SignIn(Body):
    name: str = Field(max_length=100)
    password: str = Field(max_length=MAX_PASSWORD_CHARS)


@public.post("/session", status_code=204)
async def sign_in(body: SignIn, request: Request, response: Response, console: Shared) -> None:
    """Sign in. The answer sets the session's cookie."""
    address, name = request.client.host if request.client else "", body.name.strip()
    if wait_s := math.ceil(console.by_address.attempt(address) or console.by_user.attempt(name.lower())):
        text = f"Too many wrong passwords. Try again in {wait_s} seconds."
        raise HTTPException(429, text, {"Retry-After": str(wait_s)})

    def open_session() -> str:
        accounts = console.accounts
        if not (users := accounts.users()):
            raise HTTPException(401, "There is no account yet. On the node, run: edged web user NAME")
        if (user := accounts.check_password(name, body.password)) is None:
            log.warning("Wrong name or password from %s", address)
            # A name that is no account's may be a password that was typed in the wrong place.
            known = next((f"wrong password for {u}" for u in users if u.lower() == name.lower()), None)
            with suppress(UserError):
                console.audit.change(None, "sign-in refused", f"{known or 'unknown name'}, from {address}")
            raise HTTPException(401, "Wrong name or password.")
        console.audit.change(f"web:{user}", "signed in", address)
        return accounts.issue("session", user, lasts_s=console.options.session_h * 3600)

    hashing: CapacityLimiter = request.app.state.hashing
    token = await to_thread.run_sync(open_session, limiter=hashing)
    console.by_address.succeeded(address)
    console.by_user.succeeded(name.lower())
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(console.cookie, token, httponly=True, samesite="strict", secure=secure)


@router.get("/session")
def session(console: Shared, caller: Staff) -> dict[str, Any]:
    """Who is signed in, and what this node has."""
    return {
        "name": caller.name,
        "role": caller.role,
        "node": console.node.name,
        "cameras": list(console.node.cameras),
        "doors": list(console.doors),
        "authority": console.node.gallery.authority,
        "keeps_unknown": console.history.keep_unknown_h > 0,
        "history_days": console.history.options.keep_days if console.history.options.enabled else None,
        "max_upload_mb": console.options.max_upload_mb,
    }


@router.delete("/session", status_code=204, dependencies=RECEPTION)
def sign_out(request: Request, response: Response, console: Shared) -> None:
    """Sign out."""
    console.accounts.sign_out(token_of(request, console))
    response.delete_cookie(console.cookie)
