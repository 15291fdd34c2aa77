"""A client of the OpenAI chat protocol: the server's address and key, retries, and what a failure means."""

import ipaddress
import json
import math
import os
import random
import re
import threading
import time
from collections.abc import Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from fewlabels.errors import InputError, option

KEY_VARIABLE, OPENAI_KEY_VARIABLE = "FEWLABELS_LLM_KEY", "OPENAI_API_KEY"
_ENDPOINT = "/chat/completions"
ATTEMPTS, ATTEMPTS_WHEN_LIMITED = 4, 10
FIRST_PAUSE, LONGEST_PAUSE, LONGEST_WAIT = 0.5, 60.0, 900.0
LARGEST_REPLY = 5_000_000
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (long|large)|too many tokens|maximum.*length", re.I
)
_NO_MODEL = re.compile(
    r"model_not_found|model\b.{0,120}(not (be )?found|not exist)|(unknown|invalid) model", re.I
)
_FILTERED = re.compile(
    r"flagged|moderation|content[ _](filter|policy|management)|usage policy|guardrail", re.I
)


class LLMError(InputError):
    """A failure that every other row would meet too."""


class RowFailed(Exception):
    """A failure that may be this row's alone. The row gets no hint, and a later run asks for it again."""


class Filtered(RowFailed):
    """The server's content filter stopped this row."""


class Rejected(RowFailed):
    """The server will not take this request as it is."""


class TooLong(Rejected):
    pass


class NoReply(RowFailed):
    pass


class TimedOut(NoReply):
    pass


@dataclass(frozen=True)
class Server:
    url: str = field(repr=False)
    host: str
    """With the port, if any. This is all of the address that messages show, as a query may hold a secret."""
    exposed: bool
    """Whether requests leave this machine unencrypted."""
    key_origin: str
    """Says where the key came from, as in "in OPENAI_API_KEY". Empty with no key."""
    key: str = field(repr=False)

    @classmethod
    def at(cls, url: str, key: str | None = None) -> "Server":
        """`url` is the base address, such as http://localhost:11434/v1, or that of the endpoint itself.

        With no `key`, one is read from the environment.
        """
        try:
            parts = urlsplit(url.strip() if isinstance(url, str) else "")
            valid = parts.scheme in ("http", "https") and parts.port != 0 and parts.geturl().isprintable()
        except ValueError:
            valid = False
        if not valid or not parts.hostname:
            raise InputError(
                f"{option('url')} must be the server's address, such as http://localhost:11434/v1. "
                "There is no default, so that rows go only where you say"
            )
        if "@" in parts.netloc:
            raise InputError(
                f"take the name and password out of the address, and put the key in {KEY_VARIABLE}"
            )
        local = _is_local(parts.hostname)
        # OpenAI's key is often set for other programs, and must not reach whichever host is named here.
        is_openai = (parts.scheme, parts.hostname) == ("https", "api.openai.com")
        variables = [KEY_VARIABLE] + [OPENAI_KEY_VARIABLE] * (local or is_openai)
        variable = next((name for name in variables if os.environ.get(name, "").strip()), None)
        origin = "that you gave" if key else f"in {variable}" if variable else ""
        key = (key or os.environ.get(variable or "", "")).strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise InputError(
                f"the key {origin} holds a space or another character that a key cannot have: set it again"
            )
        path = (parts.path.rstrip("/") or "/v1").removesuffix(_ENDPOINT) + _ENDPOINT
        endpoint = parts._replace(path=path, fragment="").geturl()
        return cls(endpoint, parts.netloc, parts.scheme == "http" and not local, origin, key)

    def without_key(self, text: str) -> str:
        """Servers quote a key in their errors, escaped for JSON or for an address."""
        if len(self.key) < 8:  # a placeholder such as `x`, and no secret
            return text
        escaped = r"(?:\\{{0,3}}{}|(?:\\{{1,2}}u00|%)(?i:{:02x}))"
        forms = (escaped.format(re.escape(each), ord(each)) for each in self.key)
        return re.sub("".join(forms), "[key]", text)


def _is_local(hostname: str) -> bool:
    try:
        return ipaddress.ip_address(hostname).is_loopback
    except ValueError:
        return hostname == "localhost"


class ChatClient:
    """Threads may share it. When one is told to wait, all do."""

    def __init__(self, server: Server, model: str, timeout: float, proxy: str | None = None) -> None:
        import httpx2

        self.server, self.model, self.timeout = server, model, timeout
        self.stopped = threading.Event()
        self._resume_at = 0.0
        bad_proxy = InputError(f"{option('proxy')} must be an address such as http://proxy.example:8080")
        if proxy is not None and not re.fullmatch(r"https?://[!-~]+", proxy):
            raise bad_proxy
        try:
            # Neither a proxy variable nor a redirect may send the rows or the key to another host.
            self._http = httpx2.Client(
                headers={"Authorization": f"Bearer {server.key}"} if server.key else {},
                timeout=timeout,
                limits=httpx2.Limits(max_connections=None),
                proxy=proxy,
                trust_env=False,
                follow_redirects=False,
            )
        except httpx2.InvalidURL:
            raise bad_proxy from None  # its text may quote a password

    def close(self) -> None:
        self._http.close()

    def complete(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """The first choice of the reply."""
        attempt = 0
        while True:
            while not self.stopped.wait(max(self._resume_at - time.monotonic(), 0)):
                if time.monotonic() >= self._resume_at:
                    break
            else:
                raise CancelledError
            status, headers, body = self._post({"model": self.model, **request})
            if status == 200 and (status := _status_within(body)) == 200:
                return self._choice(body)
            attempt += 1
            self._raise_unless_transient(status, body)
            pause = retry_after(headers)
            if pause is not None and pause > LONGEST_WAIT:
                raise LLMError(
                    f"{self.server.host} asks for a pause of {pause / 60:,.0f} minutes: try again then"
                )
            if attempt >= (ATTEMPTS_WHEN_LIMITED if status == 429 else ATTEMPTS):
                problem = (
                    f"{self.server.host} failed {attempt} times ({self._said(status, body)}): try again later"
                )
                raise LLMError(problem) if status == 429 else RowFailed(problem)
            if pause is None:
                pause = min(FIRST_PAUSE * 2 ** (attempt - 1), LONGEST_PAUSE) * random.uniform(0.75, 1)
            self._resume_at = max(self._resume_at, time.monotonic() + pause)

    def _post(self, request: Mapping[str, Any]) -> tuple[int, Mapping[str, str], str]:
        """A dropped connection has the status 0."""
        import httpx2

        host, deadline = self.server.host, time.monotonic() + self.timeout
        try:
            with self._http.stream("POST", self.server.url, json=request) as response:
                body = b""
                for piece in response.iter_bytes():
                    body += piece
                    if time.monotonic() > deadline:  # the library's limit is on each read, not on the whole
                        raise httpx2.ReadTimeout("")
                    if len(body) > LARGEST_REPLY:
                        raise RowFailed(
                            f"{host} sent a reply of over {LARGEST_REPLY:,} bytes: check the address"
                        )
                return (
                    response.status_code,
                    response.headers,
                    self.server.without_key(body.decode(errors="replace")),
                )
        except httpx2.TimeoutException:
            raise TimedOut(
                f"{host} did not answer within {self.timeout:g} seconds: check that the server is working, "
                f"or raise {option('timeout')}"
            ) from None
        except (httpx2.ConnectError, httpx2.ProxyError, httpx2.InvalidURL) as error:
            raise NoReply(
                f"{host} cannot be reached ({error}): check the address, and that the server is running. "
                f"Proxy variables are ignored, so name any proxy with {option('proxy')}"
            ) from None
        except httpx2.HTTPError:
            return 0, {}, "the connection was lost"

    def _choice(self, body: str) -> dict[str, Any]:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            choice = json.loads(body)["choices"][0]
            if isinstance(choice["message"], dict):
                return choice
        raise RowFailed(
            f"{self.server.host} does not speak the chat protocol at that address ({self._said(200, body)}): "
            "it usually ends in /v1"
        )

    def _raise_unless_transient(self, status: int, body: str) -> None:
        host, said, origin = self.server.host, self._said(status, body), self.server.key_origin
        if status in (400, 403, 422, 451) and _FILTERED.search(body):
            raise Filtered(f"the content filter of {host} stopped the row ({said})")
        if status == 401:
            problem = f"refused the key {origin}" if origin else "wants a key"
            raise LLMError(
                f"{host} {problem} (HTTP 401): give one that it accepts, or put it in {KEY_VARIABLE}"
            )
        if 300 <= status < 400:
            raise LLMError(
                f"{host} redirects to another address, and rows are not sent on: give that address"
            )
        if status == 402 or "insufficient_quota" in body:
            raise LLMError(
                f"{host} says that the account's credit is used up ({said}): add some, and try again"
            )
        about_the_request = status in (400, 422) or (status == 500 and "context" in body)
        if status == 413 or (about_the_request and _TOO_LONG.search(body)):
            raise TooLong(
                f"the request is too long for {self.model} ({said}): shorten the instructions or the "
                "classes' descriptions, or use a model with a longer context"
            )
        if status in (404, 405) or (status != 429 and _NO_MODEL.search(body)):
            raise LLMError(
                f"{host} has no model {self.model!r} at that address ({said}): check the model's name, and "
                "the address, which usually ends in /v1"
            )
        if status == 403 and "logprobs" not in body:  # OpenAI refuses token probabilities with a 403
            raise RowFailed(
                f"{host} forbids the request ({said}): if it does so for every row, put a key that may use "
                f"{self.model} in {KEY_VARIABLE}"
            )
        if 200 < status < 500 and status not in (408, 409, 429):
            remedy = ": check the model's name" * (self.model in body)
            raise Rejected(f"{host} refused the request ({said}){remedy}")

    def _said(self, status: int, body: str) -> str:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            reply = json.loads(body)
            error = _error_in(reply) or reply["detail"]
            body = error if isinstance(error, str) else f"{error['message']} {error.get('param') or ''}"
        text = "".join(filter(str.isprintable, " ".join(body.split())[:300]))
        return f"HTTP {status}: {text}" if status else text


def _error_in(reply: Any) -> Any:
    """A gateway that has sent its headers reports a failure in the reply, or in the reply's first choice."""
    if not isinstance(reply, dict):
        return None
    if error := reply.get("error"):
        return error
    if reply.get("finish_reason") == "error":
        return "the model stopped with an error"
    return _error_in(reply["choices"][0]) if reply.get("choices") else None


def _status_within(body: str) -> int:
    """The true status of a reply that came with HTTP 200."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if error := _error_in(json.loads(body)):
            code = str(error.get("code")) if isinstance(error, dict) else ""
            if re.fullmatch("[45][0-9][0-9]", code):
                return int(code)
            return 400 if _FILTERED.search(body) else 500
    return 200


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait. The header holds seconds or a date, and OpenAI adds one in milliseconds."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return max(seconds, 0)
    with suppress(ValueError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    return None
