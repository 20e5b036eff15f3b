import asyncio
from contextlib import closing

import pytest

from amanu import BusyThreadError, StoreError
from amanu.storage.postgres.holds import AdvisoryHolds
from amanu.storage.postgres.session import SharedConnection


@pytest.fixture
def holds(postgres):
    url = postgres.url("postgres")
    with closing(SharedConnection(url)) as one, closing(SharedConnection(url)) as other:
        yield AdvisoryHolds(one), AdvisoryHolds(other)


def test_a_hold_keeps_out_this_process_and_others_until_it_is_released_or_lost(holds, postgres):
    ours, theirs = holds

    async def scenario():
        async with ours.hold("t") as hold:
            await hold.check()
            assert await theirs.held(["t", "u"]) == {"t"}
            for rival in holds:
                with pytest.raises(BusyThreadError):
                    async with rival.hold("t"):
                        pass
        with pytest.raises(StoreError, match="no longer holds"):
            await hold.check()
        async with theirs.hold("t") as lost:
            postgres.kill_sessions()
            async with ours.hold("t") as taken, theirs.hold("u") as later:
                await taken.check()
                await later.check()
                with pytest.raises(StoreError, match="connection was lost"):
                    await lost.check()

    asyncio.run(scenario())


def test_a_run_cancelled_while_it_takes_the_hold_leaves_none(holds):
    ours, theirs = holds

    async def keep():
        async with ours.hold("t"):
            await asyncio.Event().wait()

    async def scenario():
        for turns in range(1, 20):
            task = asyncio.create_task(keep())
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            assert await theirs.held(["t"]) == set()

    asyncio.run(scenario())
