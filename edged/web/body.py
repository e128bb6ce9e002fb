"""What a request may hold, and the refusals that its sender can answer."""

from typing import Any

from fastapi import HTTPException, Request
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel, ConfigDict

from edged.api import UserError
from edged.gallery import printable


class Body(BaseModel):
    """Unknown keys are refused, so that a misspelt one is not taken for a change that was made."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Overrulable(UserError):
    """With a `refusal`, the sender can insist, as by `force` or `face`. `shown` helps them decide."""

    def __init__(self, reason: str, refusal: str | None, **shown: Any) -> None:
        super().__init__(reason)
        self.why = {"refusal": refusal, **shown}


class Conflict(UserError):
    """The change would overwrite something that its sender has not seen, which is `current`."""

    def __init__(self, reason: str, current: dict[str, Any] | None) -> None:
        super().__init__(reason)
        self.current = current


def _declared(dependant: Dependant) -> set[str]:
    return {field.alias for field in dependant.query_params}.union(*map(_declared, dependant.dependencies))


async def known_query(request: Request) -> None:
    """A filter that was ignored would give everyone's data to someone who asked for one person's."""
    known, query = _declared(request.scope["route"].dependant), request.query_params
    for name in query:
        if name not in known:
            takes = ", ".join(sorted(known)) or "none"
            raise HTTPException(422, f"Unknown parameter '{printable(name[:40])}'. This route takes {takes}.")
        if len(query.getlist(name)) > 1:
            raise HTTPException(422, f"The parameter '{name}' is given more than once.")
