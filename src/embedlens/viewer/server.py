"""Serves one page and its two questions on the loopback address. It never reads a file for a request."""

import json
import secrets
import socket
from collections.abc import Awaitable, Callable
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from embedlens.errors import InputError, check_number
from embedlens.viewer.answers import Answers

LOOPBACK = "127.0.0.1"

# Another name for this address is a web page that has pointed its own domain here (DNS rebinding).
_HOSTS = [LOOPBACK, "localhost"]
_PRIVATE = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Server:
    """Takes its port when it is made, so that `url` can be shown before `run` blocks."""

    def __init__(self, port: int = 0) -> None:
        """Port 0 is any free one."""
        check_number("The port", port, 0, 65535, whole=True)
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used ({error.strerror}). Give another, or leave --port out."
            ) from None
        self._token = secrets.token_urlsafe(24)  # keeps out the computer's other users
        self.url = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}/?token={self._token}"

    def run(self, answers: Answers) -> None:
        """Until the process is interrupted."""
        app = Starlette(
            routes=[
                Route("/", lambda request: HTMLResponse(answers.page)),
                Route("/coloring", _endpoint(answers.coloring), methods=["POST"]),
                Route("/lasso", _endpoint(answers.lasso), methods=["POST"]),
            ],
            middleware=[
                Middleware(TrustedHostMiddleware, allowed_hosts=_HOSTS, www_redirect=False),
                Middleware(BaseHTTPMiddleware, dispatch=self._with_token),
            ],
        )
        # No access log: it would hold the token.
        config = uvicorn.Config(
            app, ws="none", lifespan="off", log_level="warning", access_log=False, proxy_headers=False
        )
        uvicorn.Server(config).run([self._socket])

    def close(self) -> None:
        self._socket.close()

    async def _with_token(self, request: Request, respond: RequestResponseEndpoint) -> Response:
        if secrets.compare_digest(request.query_params.get("token", "").encode(), self._token.encode()):
            response = await respond(request)
        else:
            response = PlainTextResponse("Open the whole address that embedlens view printed.", 403)
        response.headers.update(_PRIVATE)
        return response


def _endpoint(answer: Callable[[dict[str, Any]], dict[str, Any]]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            question = json.loads(await request.body())
        except ValueError:
            question = None
        if not isinstance(question, dict):
            return PlainTextResponse("A question is a JSON object.", 400)
        try:
            return JSONResponse(await run_in_threadpool(answer, question))
        except InputError as error:
            # An unknown gene is an answer to show, and no failure for the browser's console.
            return JSONResponse({"error": str(error)})

    return endpoint
