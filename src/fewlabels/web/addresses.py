"""Where the page listens, and the names under which it answers."""

import errno
import socket
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

import ifaddr

from fewlabels.errors import InputError

LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"
LOCAL = (LOOPBACK, "localhost", "::1")
USUAL_PORT = 8642


@dataclass(frozen=True)
class Site:
    url: str
    """What the links start with."""
    hosts: frozenset[str]
    """A request to any other name is refused, or a web page could point its own name at this machine."""

    @property
    def is_local(self) -> bool:
        """Whether its links work on this machine only."""
        return urlsplit(self.url).hostname in LOCAL

    def link(self, token: str) -> str:
        return f"{self.url}/?token={token}"


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 takes any that is free."""
    listener = listen_if_free(host, port)
    if not listener:
        raise InputError(f"port {port} is in use: stop the program that has it, or choose another --port")
    return listener


def listen_if_free(host: str, port: int) -> socket.socket | None:
    try:
        listener = socket.create_server((host, port), family=_family(host))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return None
        raise InputError(
            f"cannot listen there ({error.strerror}): choose another --port or --host"
        ) from error
    # asyncio leaves this off on a socket that it is handed, and each reply would then wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def port_of(listener: socket.socket) -> int:
    return listener.getsockname()[1]


def site_of(host: str, port: int, public_url: str | None = None) -> Site:
    """`public_url` is the address of a proxy in front."""
    names = [host]
    if host in (EVERYWHERE, "::"):
        machine = socket.gethostname()
        names = [*_network_addresses(), machine, f"{machine}.local"]
    first = f"[{names[0]}]" if _family(names[0]) == socket.AF_INET6 else names[0]
    url = (public_url or f"http://{first}:{port}").rstrip("/")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
        raise InputError(f"{url!r} is not a web address: write it like https://labels.example.org")
    return Site(url, frozenset(name.lower() for name in (*names, parts.hostname, LOOPBACK, "localhost")))


def listen_on_network(port: int) -> list[socket.socket]:
    """On each of this machine's network addresses, beside a page that has this port on loopback."""
    listeners = list(filter(None, (listen_if_free(address, port) for address in _network_addresses())))
    if not listeners:
        raise InputError("this computer is on no network on which the page could listen: connect it to one")
    return listeners


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _network_addresses() -> list[str]:
    """The likeliest first: homes and offices mostly use 192.168 or 10, and container bridges 172."""
    found = [
        ip_address(str(each.ip)) for adapter in ifaddr.get_adapters() for each in adapter.ips if each.is_IPv4
    ]
    usable = [str(address) for address in found if not (address.is_loopback or address.is_link_local)]
    return sorted(usable, key=lambda name: (not name.startswith("192.168."), not name.startswith("10.")))
