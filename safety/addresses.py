"""Which network addresses the web tools may reach. Pure: nothing here looks anything up."""

import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from ..core.errors import ToolError

Address = IPv4Address | IPv6Address

_GLOBAL_V6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Python calls these global: protocol assignments (before 3.11.10), and Azure's host agent.
_ALSO_PRIVATE = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))
# Proxies such as Clash answer DNS queries with stand-ins from these ranges.
_STAND_INS = (ip_network("198.18.0.0/15"), ip_network("fdfe:dcba:9876::/48"))
_LOCAL_ENDINGS = (".localhost", ".local", ".localdomain", ".internal", ".lan", ".home.arpa")


class AddressError(ToolError):
    """The address rule forbids the connection."""


def literal(host: str) -> Address | None:
    """The address that `host` spells, be it as `127.1`, `0x7f000001` or `[::ffff:7f00:1]`."""
    host = _plain(host)
    with suppress(ValueError):
        address = ip_address(host)
        return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
    if re.fullmatch(r"[0-9][0-9a-fx.]*", host):
        with suppress(OSError):
            return IPv4Address(socket.inet_aton(host))
    return None


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.sixtofour
        if carried := carried or address.ipv4_mapped:
            return is_public(carried)
        return address in _GLOBAL_V6 and address.is_global
    special = address.is_multicast or any(address in network for network in _ALSO_PRIVATE)
    return address.is_global and not special


def check(
    host: str,
    port: int,
    resolved: Sequence[Address],
    allow_hosts: Sequence[str],
    *,
    proxied: bool = False,
) -> None:
    """Refuse `host` unless it is listed, or each address that DNS gave for it is public."""
    if any(_lists(entry, host, port) for entry in allow_hosts):
        return
    if spelled := literal(host):
        resolved = [spelled]
    elif proxied:
        resolved = [address for address in resolved if not _is_stand_in(address)]
    for address in resolved:
        if not is_public(address) and not any(_covers(entry, address) for entry in allow_hosts):
            if _is_stand_in(address) and not spelled:
                raise AddressError(
                    f"Refused: {host} resolves to {address}, a reserved address that some VPNs use "
                    "as a stand-in. The user can set HTTPS_PROXY and HTTP_PROXY, or add "
                    "198.18.0.0/15 to the setting allow_hosts."
                )
            raise _refusal(host, host if host == str(address) else f"{host} ({address})")
    # With no answer from DNS, the proxy resolves the name, and may do so inside the network.
    if not resolved and ("." not in _plain(host) or _plain(host).endswith(_LOCAL_ENDINGS)):
        raise _refusal(host, host)


def _refusal(host: str, shown: str) -> AddressError:
    return AddressError(
        f"Refused: {shown} is a private or local address. "
        f"Only the user can allow it, by adding {host} to the setting allow_hosts."
    )


def _plain(host: str) -> str:
    return host.lower().strip("[]").rstrip(".")


def _is_stand_in(address: Address) -> bool:
    return any(address in network for network in _STAND_INS)


def _lists(entry: str, host: str, port: int) -> bool:
    """Whether `entry` names the host as the URL does. Anyone can point a name at an address."""
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,5})", entry):
        return int(with_port[2]) == port and _lists(with_port[1], host, port)
    if address := literal(host):
        return literal(entry) == address
    entry, host = _plain(entry), _plain(host)
    return host.endswith(entry[1:]) if entry.startswith("*.") else host == entry


def _covers(entry: str, address: Address) -> bool:
    try:
        return "/" in entry and address in ip_network(entry, strict=False)
    except ValueError:
        return False
