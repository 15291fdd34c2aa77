"""One request of the chat protocol: its retries, and what each failure means."""

import json
import math
import random
import re
import threading
import time
from collections.abc import Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from fewlabels.errors import InputError, option
from fewlabels.hints.server import KEY_VARIABLE, Server

ATTEMPTS, ATTEMPTS_WHEN_LIMITED = 4, 10
FIRST_PAUSE, LONGEST_PAUSE, LONGEST_WAIT = 0.5, 60.0, 900.0
LARGEST_REPLY = 5_000_000
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (long|large)|too many tokens|maximum.*length", re.I
)
_NO_MODEL = re.compile(
    r"model_not_found|model\b.{0,120}(not (be )?found|not exist)|(unknown|invalid) model", re.I
)


class LLMError(InputError):
    """A failure that every other row would meet too."""


class RowFailed(Exception):
    """A failure that may be this row's alone."""


class Rejected(RowFailed):
    """The server will not take this request as it is."""


class TooLong(Rejected):
    pass


class NoReply(RowFailed):
    pass


class ChatClient:
    """Threads may share it. When one is told to wait, all do."""

    def __init__(self, server: Server, model: str, timeout: float, proxy: str | None = None) -> None:
        import httpx2

        self.server, self.model, self._timeout = server, model, timeout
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
            if status == 200:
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

        host, deadline = self.server.host, time.monotonic() + self._timeout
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
            raise NoReply(
                f"{host} did not answer within {self._timeout:g} seconds: check that the server is working, "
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
        host, said, variable = self.server.host, self._said(status, body), self.server.key_variable
        # OpenAI refuses token probabilities for some models with a 403.
        if status == 401 or (status == 403 and "logprobs" not in body and not _NO_MODEL.search(body)):
            problem = f"refused the key in {variable}" if variable else "wants a key"
            raise LLMError(f"{host} {problem} (HTTP {status}): put one that it accepts in {KEY_VARIABLE}")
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
        if 200 < status < 500 and status not in (408, 409, 429):
            remedy = ": check the model's name" * (self.model in body)
            raise Rejected(f"{host} refused the request ({said}){remedy}")

    def _said(self, status: int, body: str) -> str:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            reply = json.loads(body)
            error = reply["error"] if "error" in reply else reply["detail"]
            body = error if isinstance(error, str) else f"{error['message']} {error.get('param') or ''}"
        text = "".join(filter(str.isprintable, " ".join(body.split())[:300]))
        return f"HTTP {status}: {text}" if status else text


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait. The header holds seconds or a date, and OpenAI adds one in milliseconds."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return max(seconds, 0)
    with suppress(ValueError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    return None
