"""Signing in to the web app with the API token, and out again."""

import re
import time
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import RedirectResponse, Response

from nightdesk.web.guard import COOKIE, SIGN_IN, SIGNED_IN_FOR, Door
from nightdesk.web.rendering import page

router = APIRouter(include_in_schema=False)


@router.get(SIGN_IN)
def ask_for_token(request: Request) -> Response:
    return page("sign_in", then="/", fault="") if request.app.state.door.settings.api_token else RedirectResponse("/")


@router.post(SIGN_IN)
def sign_in(request: Request, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/") -> Response:
    door: Door = request.app.state.door
    if not door.is_token(token):
        return page("sign_in", 401, then=then, fault="That is not the token.")
    response = RedirectResponse(then if re.fullmatch(r"/\w[\w/?&=%+.-]*", then) else "/", 303)  # never another site
    is_encrypted = request.headers.get("origin", str(request.url)).startswith("https:")  # also behind a proxy
    given = door.pass_until(int(time.time()) + SIGNED_IN_FOR)
    response.set_cookie(COOKIE, given, SIGNED_IN_FOR, httponly=True, samesite="lax", secure=is_encrypted)
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = RedirectResponse(SIGN_IN, 303)
    response.delete_cookie(COOKIE)
    return response
