"""Which certificates are trusted, and what to say when one is not."""

import os
import re
import ssl
from functools import lru_cache

import httpx2

from ...core.errors import ToolError

# OpenSSL, macOS, Windows and the Rust library under ddgs each have their own words for a fault.
_FAULTS = {
    r"has expired|is expired|Expired": (
        "its certificate has expired, or this computer's clock is wrong. "
        "Only the site's owner can renew it, so use another source."
    ),
    r"not yet valid|NotValidYet|validity period": (
        "its certificate is not valid at this date. The user should check this computer's clock."
    ),
    r"mismatch|not valid for|does not match|NotValidForName": (
        "its certificate is for another host name. Check the URL's host, or use another source."
    ),
    r"self.signed|local issuer|first certificate|not trusted|UnknownIssuer": (
        "its certificate is not signed by an authority that this computer trusts. If the site or "
        "a proxy uses a private CA, the user can set SSL_CERT_FILE to a PEM file that holds the "
        "CA's certificate, and start Amanu again. Trying again will not help."
    ),
}


def tls_context() -> ssl.SSLContext:
    """Reads certificates and loads httpx2's backend, so call it off the event loop."""
    path = os.environ.get("SSL_CERT_FILE")
    try:
        return _context(path, os.environ.get("SSL_CERT_DIR"))
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise ToolError(
            f"SSL_CERT_FILE names {path}, which cannot be used: {cause}. The user must correct it."
        ) from None


@lru_cache(maxsize=1)
def _context(*_variables: str | None) -> ssl.SSLContext:
    """httpx2 reads the variables itself. They are arguments so that a change is noticed."""
    context = httpx2.create_ssl_context()
    httpx2.AsyncHTTPTransport(verify=context)
    return context


def tls_fault(error: BaseException) -> str | None:
    """What is wrong with the server's certificate, or None if the error is about something else."""
    said = str(error)
    if not re.search("certificate", said, re.I):
        return None
    known = (advice for words, advice in _FAULTS.items() if re.search(words, said))
    return next(known, f"its certificate was refused ({said[:200]}). Use another source.")
