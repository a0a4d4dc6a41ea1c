import asyncio

from sparring.rollout.engines.core_share import CoreShare
from tests.rollout.harness import run


async def started_while_held(share, engines):
    """The engines whose requests start while the first one's is in flight, and those that start once it is done."""
    started, release = [], asyncio.Event()

    async def request(engine):
        async with share.turn(engine):
            started.append(engine)
            await release.wait()

    tasks = [asyncio.create_task(request(engine)) for engine in engines]
    for _ in range(10):
        await asyncio.sleep(0)
    early = list(started)
    release.set()
    await asyncio.gather(*tasks)
    return early, started[len(early) :]


def test_another_engines_requests_wait_until_the_busy_one_is_done():
    assert run(started_while_held(CoreShare(), "abab")) == (["a", "a"], ["b", "b"])


def test_a_hung_request_holds_the_other_engine_back_no_longer_than_its_patience():
    assert run(started_while_held(CoreShare(patience=0), "ab")) == (["a", "b"], [])
