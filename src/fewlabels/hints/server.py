"""Where requests go, and with which key."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from fewlabels.errors import InputError, option

KEY_VARIABLE, OPENAI_KEY_VARIABLE = "FEWLABELS_LLM_KEY", "OPENAI_API_KEY"
_ENDPOINT = "/chat/completions"


@dataclass(frozen=True)
class Server:
    url: str = field(repr=False)
    host: str
    """With the port, if any. This is all of the address that messages show, as a query may hold a secret."""
    exposed: bool
    """Whether requests leave this machine unencrypted."""
    key_variable: str | None
    key: str = field(repr=False)

    @classmethod
    def at(cls, url: str) -> "Server":
        """`url` is the base address, such as http://localhost:11434/v1, or that of the endpoint itself."""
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
        key = os.environ[variable].strip() if variable else ""
        if not re.fullmatch(r"[!-~]*", key):
            raise InputError(
                f"{variable} holds a space or another character that a key cannot have: set it again"
            )
        path = (parts.path.rstrip("/") or "/v1").removesuffix(_ENDPOINT) + _ENDPOINT
        endpoint = parts._replace(path=path, fragment="").geturl()
        return cls(endpoint, parts.netloc, parts.scheme == "http" and not local, variable, key)

    def without_key(self, text: str) -> str:
        """Servers quote a key in their errors. One as short as `x` is a placeholder, and no secret."""
        return text.replace(self.key, "[key]") if len(self.key) >= 8 else text


def _is_local(hostname: str) -> bool:
    try:
        return ipaddress.ip_address(hostname).is_loopback
    except ValueError:
        return hostname == "localhost"
