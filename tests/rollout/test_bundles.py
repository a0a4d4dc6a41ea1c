import asyncio

import pytest

from sparring.rollout.engines.base import Request, Sample
from sparring.rollout.engines.bundles import Bundler
from sparring.rollout.engines.host import EngineHost
from sparring.rollout.errors import EngineError


class Echo:
    async def generate(self, request):
        await asyncio.sleep(0)
        return Sample((1 // request.prompt[0], *request.prompt), (), True)


@pytest.fixture
def ask():
    host = EngineHost()
    host._engine = Echo()

    async def send(requests):
        generate.calls.append(len(requests))
        return await host.generate_all(requests)

    async def generate(token):
        return (await bundler.generate(Request((token,), 4))).ids[-1]

    bundler, generate.calls = Bundler(send), []
    return generate


def test_requests_made_together_share_a_call_and_fail_apart(ask):
    async def main():
        return await asyncio.gather(*map(ask, (3, 0, 5)), return_exceptions=True), await ask(7)

    (first, failed, third), later = asyncio.run(main())
    assert (first, third, later, ask.calls) == (3, 5, 7, [3, 1])
    assert isinstance(failed, EngineError) and "ZeroDivisionError" in str(failed)


def test_a_cancelled_request_takes_no_other_with_it(ask):
    async def main():
        first, second = (asyncio.create_task(ask(token)) for token in (3, 5))
        await asyncio.sleep(0)
        first.cancel()
        return await second

    assert asyncio.run(main()) == 5


def test_a_bundle_left_open_by_a_closed_loop_is_not_joined(ask):
    async def abandon():
        task = asyncio.create_task(ask(3))
        await asyncio.sleep(0)
        task.cancel()

    asyncio.run(abandon())
    assert asyncio.run(ask(5)) == 5
