"""DeepEval at its quickest: one shared aiohttp session, and no model asked whether to stop.

Arguments: the URL, conversations, exchanges in each, and how many at once.
"""

import asyncio
import sys
from functools import cache
from typing import Any

import aiohttp
from deepeval.dataset import ConversationalGolden
from deepeval.models import DeepEvalBaseLLM
from deepeval.simulator import ConversationSimulator
from deepeval.simulator.controller import proceed
from deepeval.test_case import Turn

URL = sys.argv[1]
CONVERSATIONS, EXCHANGES, AT_ONCE = map(int, sys.argv[2:])


@cache
def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))


async def complete(messages: list[dict[str, str]]) -> str:
    async with session().post(f"{URL}/chat/completions", json={"model": "slow", "messages": messages}) as response:
        return (await response.json())["choices"][0]["message"]["content"]


class User(DeepEvalBaseLLM):
    def load_model(self) -> None:
        return None

    def get_model_name(self) -> str:
        return "slow"

    def generate(self, prompt: str, schema: Any) -> Any:
        raise NotImplementedError("the simulator runs in async mode")

    async def a_generate(self, prompt: str, schema: Any) -> Any:
        return schema(simulated_input=await complete([{"role": "user", "content": prompt}]))


async def assistant(input: str, turns: list[Turn]) -> Turn:
    return Turn(role="assistant", content=await complete([{"role": t.role, "content": t.content} for t in turns]))


goldens = [ConversationalGolden(scenario=f"Ask about offer {number}.") for number in range(CONVERSATIONS)]
simulator = ConversationSimulator(
    assistant, stopping_controller=lambda: proceed(), simulator_model=User(), max_concurrent=AT_ONCE
)
simulator.simulate(goldens, max_user_simulations=EXCHANGES)
asyncio.get_event_loop().run_until_complete(session().close())
