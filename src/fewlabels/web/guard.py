"""What every request must pass: a known Host, our own Origin, and the token of someone's link."""

import re
import secrets
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fewlabels.errors import InputError
from fewlabels.web.addresses import Site
from fewlabels.web.links import Link

SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """A link is `/?token=…`, and all that its page loads lies under `/TOKEN/`.

    No cookie is used: a browser would send it to every other port of this machine too.
    """

    def __init__(self, app: ASGIApp, site: Callable[[], Site], links: Callable[[], Sequence[Link]]) -> None:
        """`site` and `links` give what is valid at the moment."""
        self._app = app
        self._site = site
        self._links = links

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SAFETY_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        try:
            request.state.link = self._link_of(request)
            refusal = self._refusal(request)
        except InputError:
            refusal = "The project's links are damaged. Its owner can make others with --new-links."
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        return await app(scope, receive, send_with_headers)

    def _link_of(self, request: HTTPConnection) -> Link | None:
        token = request.scope["path"].removeprefix("/").partition("/")[0] or request.query_params.get(
            "token", ""
        )
        matches = (
            link for link in self._links() if secrets.compare_digest(link.token.encode(), token.encode())
        )
        return next(matches, None)

    def _refusal(self, request: HTTPConnection) -> str | None:
        site = self._site()
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if re.sub(r":\d+$", "", host).strip("[]") not in site.hosts:
            return "This page does not answer under that name. Behind a proxy, start it with --url."
        public = urlsplit(site.url.lower())
        if origin not in (None, f"http://{host}", f"{public.scheme}://{public.netloc}"):
            return "This page takes no requests from other sites."
        if request.state.link is None:
            return "This link is not valid, or no longer. Ask the project's owner for your whole link."
        return None
