"""Verification codes: what is kept for a number, and the limits on sending and trying.

The lock is a file in Amanu's home, so servers that share a store must share that folder too.
"""

import asyncio
import hmac
import math
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import filelock  # importing its async lock by name would slow every start
from pydantic import BaseModel

from ...core.errors import ToolError, UncertainError
from ..base import ToolContext
from .providers import credential

DIGITS = 6
_NAMESPACE = ("amanu", "sms_codes")
_HOUR = 3600


class Pending(BaseModel):
    salt: str
    digest: str
    sent: float
    expires: float
    tries: int = 0


class Record(BaseModel):
    sends: list[float] = []
    pending: Pending | None = None


@dataclass(frozen=True)
class Codes:
    """One number's codes. They belong to no thread, or a new thread would bring new tries."""

    context: ToolContext
    number: str

    @asynccontextmanager
    async def _record(self) -> AsyncIterator[Record]:
        """Read, change and write, under a lock: the store has no transactions."""
        store, home = self.context.store, self.context.settings.home
        await asyncio.to_thread(home.mkdir, mode=0o700, parents=True, exist_ok=True)
        # Its first use imports it, and that tries out the disk.
        lock = await asyncio.to_thread(lambda: filelock.AsyncFileLock(home / "sms_codes.lock", 60))
        async with lock:
            item = await store.aget(_NAMESPACE, self.number)
            record = Record(**item.value) if item else Record()
            yield record
            await store.aput(_NAMESPACE, self.number, record.model_dump(), index=False)

    def _digest(self, salt: str, code: str) -> str:
        # Keyed, because a million codes are tried in a second against any plain hash.
        key = credential(self.context.settings.sms).encode()
        return hmac.new(key, f"{salt}:{self.number}:{code}".encode(), "sha256").hexdigest()

    @asynccontextmanager
    async def issuing(self) -> AsyncIterator[str]:
        """A new code, stored before it is sent, and withdrawn if it surely was not."""
        settings, now = self.context.settings.sms, time.time()
        # No leading zero, which a model that passes the code as a number would lose.
        code = str(10 ** (DIGITS - 1) + secrets.randbelow(9 * 10 ** (DIGITS - 1)))
        salt = secrets.token_hex(16)
        expires = now + settings.code_seconds
        issued = Pending(salt=salt, digest=self._digest(salt, code), sent=now, expires=expires)
        async with self._record() as record:
            record.sends = [sent for sent in record.sends if sent > now - _HOUR]
            if len(record.sends) >= settings.codes_per_hour:
                minutes = math.ceil((min(record.sends) + _HOUR - now) / 60)
                raise ToolError(
                    f"Nothing was sent. {self.number} has had {len(record.sends)} codes in the "
                    f"last hour, which is the limit. Try again in {minutes} min."
                )
            record.sends.append(now)
            earlier, record.pending = record.pending, issued
        try:
            yield code
        except ToolError as error:
            async with self._record() as record:
                # If it was tried meanwhile it still counts, or failed sends would buy tries.
                if record.pending == issued and not isinstance(error, UncertainError):
                    record.sends.remove(issued.sent)
                    record.pending = earlier
            raise

    async def check(self, code: str) -> str | None:
        """Spend a try. Returns why the code does not pass, or None if it does."""
        allowed = self.context.settings.sms.code_tries
        async with self._record() as record:
            pending = record.pending
            if pending is None:
                return "no code is waiting for this number, and each works once. Send a new one."
            if time.time() > pending.expires:
                return "the code has expired. Send a new one."
            if pending.tries >= allowed:
                return "too many wrong tries. Send a new code."
            pending.tries += 1
            if hmac.compare_digest(pending.digest, self._digest(pending.salt, code)):
                record.pending = None
                return None
            return f"the code is wrong. Tries left: {allowed - pending.tries}."
