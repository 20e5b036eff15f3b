"""The rule as a pure function: nothing here opens a connection."""

from ipaddress import IPv4Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amanu.safety.addresses import AddressError, check, literal


def allowed(host, resolved="", allow="", *, port=80, proxied=False):
    try:
        check(host, port, [*map(ip_address, resolved.split())], allow.split(), proxied=proxied)
    except AddressError as error:
        assert "allow_hosts" in str(error)
        return False
    return True


PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.169.254 100.100.100.200
192.0.0.192 168.63.129.16 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 fec0::1
ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_addresses_are_refused_as_written_and_as_resolved(address):
    assert not allowed(address)
    assert not allowed(address, proxied=True)
    assert not allowed("a.example", f"8.8.8.8 {address}")


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.1", "2606:4700::1", "64:ff9b::808:808"])
def test_public_addresses_pass(address):
    assert allowed(address)
    assert allowed("a.example", address)


@given(st.integers(0, 2**32 - 1))
def test_every_spelling_of_an_address_is_that_address(number):
    address = IPv4Address(number)
    for spelling in (
        str(number),
        hex(number),
        f"{address}.",
        f"[::ffff:{address}]",
        ".".join(f"0{byte:o}" for byte in address.packed),
        f"{number >> 24}.{number & 0xFFFFFF}",
    ):
        assert literal(spelling) == address
        assert allowed(spelling) == allowed(str(address))


@pytest.mark.parametrize(
    ("host", "allow", "expected"),
    [
        ("Wiki.Corp.", "wiki.corp", True),
        ("wiki.corp", "*.corp", True),
        ("wikicorp", "*.corp", False),
        ("wiki.corp", "corp", False),
        ("wiki.corp", "wiki.corp:80", True),
        ("wiki.corp", "wiki.corp:81", False),
        ("wiki.corp", "10.0.0.0/8", True),
        ("wiki.corp", "10.0.0.5", False),
        ("10.0.0.5", "10.0.0.5", True),
        ("10.0.0.5", "*.5 10.0.0.6 junk/8", False),
        ("::1", "[::1]:80", True),
        ("::1", "::1", True),
    ],
)
def test_allow_hosts(host, allow, expected):
    assert allowed(host, "10.0.0.5", allow) == expected


def test_behind_a_proxy_dns_may_be_absent_or_made_up():
    assert allowed("a.example", proxied=True)
    assert allowed("a.example", "198.18.0.7", proxied=True)
    assert not allowed("a.example", "198.18.0.7")
    assert allowed("a.example", "198.18.0.7", "198.18.0.0/15")
    assert not allowed("a.example", "198.18.0.7 10.0.0.1", proxied=True)
    for name in ("localhost", "a.localhost", "intranet", "db.internal."):
        assert not allowed(name, proxied=True)
        assert not allowed(name, "198.18.0.7", proxied=True)
