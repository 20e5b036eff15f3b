import pytest

from amanu.server.headers import bearer_token, is_for, is_from_another_site, is_token, own_names


@pytest.mark.parametrize(
    ("host", "is_ours"),
    [
        ("LOCALHOST:8642", True),
        ("[::1]:8642", True),
        ("proxy.test:8443", True),
        ("proxy.test", True),
        ("[fe80::2]", True),
        ("[fe80::3]", False),
        ("0.0.0.0:8642", False),
        ("localhost.elsewhere.test", False),
        ("", False),
    ],
)
def test_a_name_counts_however_its_port_was_given(host, is_ours):
    assert is_for(own_names("0.0.0.0", ["Proxy.test:8443", "fe80::2"]), {"host": host}) == is_ours


def test_only_the_servers_own_pages_are_not_another_site():
    origins = ["http://localhost:1", "https://localhost:1", "http://localhost:2", "null"]
    found = [is_from_another_site({"host": "localhost:1", "origin": each}) for each in origins]
    assert found == [False, False, True, True]


def test_a_token_counts_only_whole_and_as_a_bearer():
    given = ["Bearer key", "bearer  key ", "key", "Basic key", "Bearer ke", "Bearer 钥匙", "Bearer"]
    found = [is_token(bearer_token({"authorization": each}), "key") for each in given]
    assert found == [True, True, False, False, False, False, False]
