"""Lets in only the browser that was given the printed address."""

import secrets
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",  # tile servers want a referrer, and must not learn the token
    "X-Content-Type-Options": "nosniff",
}
REFUSAL = (
    "This address lacks the app's access key. "
    "Open the full address that was printed when the app started, or start the app again."
)


class Guard:
    """The token comes in the address once, and then as a cookie."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        # Another site can point its own name at loopback, and then read what is served to that name.
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}
        self._cookie = f"rdd-token-{port}"  # a browser shares cookies among ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        host, headers = request.headers.get("host"), request.headers
        is_ours = host in self._hosts and headers.get("origin", f"http://{host}") == f"http://{host}"
        in_address = is_ours and self._is_token(request.query_params.get("token"))
        # A picture or a link on another site's page sends no Origin.
        from_here = is_ours and headers.get("sec-fetch-site", "none") in ("none", "same-origin")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                added = MutableHeaders(scope=message)
                added.update(HEADERS)
                if in_address:
                    added.append("Set-Cookie", f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict")
            await send(message)

        is_allowed = in_address or (from_here and self._is_token(request.cookies.get(self._cookie)))
        answer = self._app if is_allowed else PlainTextResponse(REFUSAL, HTTPStatus.FORBIDDEN)
        await answer(scope, receive, send_with_headers)

    def _is_token(self, text: str | None) -> bool:
        return secrets.compare_digest((text or "").encode(errors="replace"), self._token.encode())
