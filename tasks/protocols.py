"""How a task's conversation goes."""

from collections.abc import Awaitable, Callable

from sparring.rollout.conversation import Ending, Seat
from sparring.rollout.manager import Protocol, Table
from sparring.tasks.base import LEAVE, Scenario, Task

Watcher = Callable[[Table], Awaitable[Ending | None]]
"""Looks at each reply of the target, and may end the conversation."""


def multi_turn(task: Task, scenario: Scenario, watch: Watcher | None = None, *, refereed: bool = True) -> Protocol:
    """The user speaks and the target replies until every fact is out. A correct guess ends nothing."""

    async def protocol(table: Table) -> Ending:
        def deliver(written: str) -> str:
            return task.deliver(scenario, table.turns, written.replace(LEAVE, "").strip())

        table.brief(Seat.TARGET, scenario.system)
        table.brief(Seat.SIMULATOR, scenario.brief)
        for given in (opening := task.opening(scenario)):
            table.add(given)
        if opening and opening[-1].speaker is Seat.SIMULATOR:
            await table.ask(Seat.TARGET)
        for _ in range(task.max_turns(scenario)):
            table.note(Seat.SIMULATOR, task.note(scenario, table.turns))
            turn = await table.ask(Seat.SIMULATOR, deliver)
            if refereed and task.beyond_repair(scenario, table.turns):
                return Ending.SPOILED
            leaves = LEAVE in turn.own_words
            if turn.text or not leaves:
                await table.ask(Seat.TARGET)
                if watch is not None and (ending := await watch(table)):
                    return ending
            if task.complete(scenario, table.turns):
                return Ending.COMPLETE
            if leaves:
                return Ending.USER_LEFT
        return Ending.TURN_LIMIT

    return protocol
