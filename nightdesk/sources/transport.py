"""Bounded HTTP requests, and a transport that connects only to public addresses."""

import asyncio
import ipaddress
import socket
import ssl
import time
import zlib
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpcore
import httpx

from nightdesk.errors import Failed, Offline, Throttled, Transient
from nightdesk.telemetry.calls import web_request

Resolver = Callable[[str, int], Awaitable[list[str]]]
_EMBEDS_IPV4 = (ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("::/96"))


async def resolve(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address.split("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        embedded = ipaddress.IPv4Address(int(ip) % 2**32) if any(ip in net for net in _EMBEDS_IPV4) else None
        if ip.is_site_local:
            return False
        ip = ip.ipv4_mapped or ip.sixtofour or embedded or ip
    return ip.is_global and not ip.is_multicast


class _VettedBackend(httpcore.AnyIOBackend):
    """Connects to the very addresses that it vetted, so a name can't resolve differently in between."""

    def __init__(self, resolver: Resolver, allowed: Callable[[str], bool]) -> None:
        self._resolver = resolver
        self._allowed = allowed

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        try:
            addresses = await self._resolver(host, port)
        except (OSError, UnicodeError) as error:
            raise httpcore.ConnectError(str(error)) from error
        if not all(map(self._allowed, addresses)):
            raise Failed("it is at a private address (NIGHTDESK_ALLOW_PRIVATE_HOSTS=true allows that)", "private")
        failure: Exception = httpcore.ConnectError("the name has no address")
        for address in addresses:
            try:
                return await super().connect_tcp(address, port, timeout, local_address, socket_options)
            except (httpcore.ConnectError, httpcore.ConnectTimeout) as error:
                failure = error
        raise failure


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


@dataclass(frozen=True)
class Guard:
    """Which addresses a request may connect to. A guarded request uses no proxy, which would hide them."""

    resolver: Resolver = resolve
    allowed: Callable[[str], bool] = is_public

    def transport(self) -> httpx.AsyncHTTPTransport:
        transport = httpx.AsyncHTTPTransport(verify=_tls())
        # httpx has no argument for the network backend.
        backend = _VettedBackend(self.resolver, self.allowed)
        transport._pool = httpcore.AsyncConnectionPool(ssl_context=_tls(), network_backend=backend)
        return transport


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes
    charset: str | None

    def check(self) -> None:
        """Raise unless this is a reply with content."""
        wait = _retry_after(self.headers.get("retry-after", ""))
        if self.status in (202, 429) or (self.status == 503 and wait):
            raise Throttled(f"throttled (HTTP {self.status})", wait)
        if self.status >= 500 or self.status == 408:
            raise Transient(f"HTTP {self.status}")
        if self.status >= 300:
            raise Failed(f"HTTP {self.status}", "status")


def _retry_after(value: str) -> float | None:
    try:
        return float(value) if value.isdecimal() else max(0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None


async def _body(response: httpx.Response, most: int) -> bytes:
    """Unpacked here, a bounded piece at a time, because a few kB can unpack to gigabytes."""
    packed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += unpacker.decompress(chunk, most + 1 - len(body)) if packed else chunk
        if len(body) > most:
            raise Failed(f"it is larger than {most:,} bytes", "size")
    return bytes(body)


@dataclass(frozen=True)
class Http:
    user_agent: str
    seconds: float  # for a whole request, however steadily its bytes trickle in
    most_bytes: int
    guard: Guard | None = None

    def get(self, url: str, params: Mapping[str, str] | None = None, *, follow: bool = False) -> Reply:
        return self.send("GET", url, params=params, follow=follow)

    def send(self, method: str, url: str, *, follow: bool = False, **parts: Any) -> Reply:
        """`parts` are httpx's `params`, `headers`, `json` and `data`."""
        with web_request(url, method) as request:
            reply = self._classified(method, url, follow, parts)
            request.replied(reply.status)
            return reply

    def _classified(self, method: str, url: str, follow: bool, parts: Mapping[str, Any]) -> Reply:
        try:
            return asyncio.run(self._send(method, url, follow, parts))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            if "SSL" in str(error):
                raise Failed(f"no secure connection could be made ({error})", "tls") from error
            raise Offline(f"cannot connect to {httpx.URL(url).netloc.decode()}") from error
        except TimeoutError:
            raise Failed(f"no complete reply in {self.seconds:g} s", "timeout") from None
        except httpx.UnsupportedProtocol as error:
            raise Failed("it is not a web address", "address") from error
        except httpx.LocalProtocolError:  # its message quotes the header, which may be a key
            raise Failed("a key or another header has characters that cannot be sent", "address") from None
        except httpx.TransportError as error:
            raise Transient(f"the connection broke ({error or type(error).__name__})") from error
        except (httpx.RequestError, httpx.InvalidURL, zlib.error, UnicodeError) as error:
            raise Failed(f"it cannot be fetched ({error})", "address") from error

    async def _send(self, method: str, url: str, follow: bool, parts: Mapping[str, Any]) -> Reply:
        client = httpx.AsyncClient(
            transport=self.guard.transport() if self.guard else None,
            verify=_tls(),
            headers={"User-Agent": self.user_agent, "Accept-Encoding": "gzip"},
            timeout=httpx.Timeout(None, connect=min(10, self.seconds / 2)),
            follow_redirects=follow,
        )
        async with client, asyncio.timeout(self.seconds), client.stream(method, url, **parts) as response:
            body = await _body(response, self.most_bytes)
            return Reply(response.status_code, response.headers, body, response.charset_encoding)

    def reaches(self, url: str) -> bool:
        """Whether anything at all answers at `url`."""
        try:
            self.get(url)
        except Offline:
            return False
        except (Failed, Transient):
            pass
        return True
