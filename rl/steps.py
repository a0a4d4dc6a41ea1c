"""A seat's RL steps: play a batch, learn from it, and hand the weights to the engines."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from statistics import fmean
from typing import Any

from sparring.evaluation.bouts import require_played, step_figures, tactic_shares, voice_figures
from sparring.rewards.bout import Bout
from sparring.rewards.realism import Realism
from sparring.rl.credit import Episode, episodes_of, live_groups
from sparring.rl.demonstrations import with_demonstration
from sparring.rl.learner import Learner
from sparring.rl.matchmaker import Card, Groups, Matchmaker
from sparring.rollout.conversation import Seat, said_by
from sparring.rollout.notice import NOTICE
from sparring.rollout.rows import Row, rows_of
from sparring.rollout.seeds import seeded
from sparring.rollout.stopwatch import IDLE, Stopwatch, busy
from sparring.tasks.base import Scenario

_TIMED = {
    **{f"seconds/generation/{seat}": seat.value for seat in Seat},
    **{f"seconds/{activity}": activity for activity in ("rewards", "update", "sync", IDLE)},
}


@dataclass(frozen=True)
class Step:
    number: int
    bouts: Sequence[Bout]
    figures: dict[str, Any]


@dataclass(frozen=True)
class _Batch:
    """`groups` are the card's, with any demonstrations. `version` is that of the weights that played it."""

    card: Card
    groups: Groups
    rows: Sequence[Row]
    version: int
    seconds: float


@dataclass(frozen=True)
class Stepper:
    """`scenarios` gives those of a step, by its number."""

    seat: Seat
    matchmaker: Matchmaker
    learner: Learner
    scenarios: Callable[[int], Sequence[Scenario]]
    realism: Realism | None = None

    async def take(self, steps: range) -> AsyncIterator[Step]:
        """Under `schedule.overlap`, each batch but the first is played during the update before its own.

        Weights change only while nothing is played. So a batch has one version, at most one update old, and the
        steps do not depend on which side is faster. Once a notice to stop is heard, nothing more is played.
        """
        stack, batch = self.matchmaker.stack, None
        for step in steps:
            began, stopwatch = time.monotonic(), Stopwatch()
            with stopwatch.running():
                if (batch := batch or await self._play(step)) is None:
                    return
                bouts = [*chain(*batch.card.groups)]
                if stack.config.schedule.overlap and step != steps[-1]:
                    figures, batch = await self._learn_and_play(batch, step)
                else:
                    figures, batch = await self._learn(batch, step), None
                if "grad_norm" in figures and NOTICE.heard:  # the engines may have died of the same signal
                    stack.pools[self.seat].version = step
                elif "grad_norm" in figures:
                    with busy("sync"):
                        await stack.push(self.seat, self.learner.policy, version=step)
            seconds = stopwatch.seconds()
            figures |= {key: seconds.get(activity, 0.0) for key, activity in _TIMED.items()}
            yield Step(step, bouts, figures | {"seconds": time.monotonic() - began})

    async def _learn_and_play(self, batch: _Batch, step: int) -> tuple[dict[str, Any], _Batch | None]:
        learning, playing = asyncio.create_task(self._learn(batch, step)), asyncio.create_task(self._play(step + 1))
        try:
            await asyncio.gather(learning, playing)
            return learning.result(), playing.result()
        finally:
            learning.cancel()
            playing.cancel()

    async def _play(self, step: int) -> _Batch | None:
        """A batch that a notice cuts short leaves no trace in the run's state."""
        state = self.matchmaker.league.checkpoints.state
        before = [replace(member) for member in state.league], [replace(win) for win in state.wins]
        if (batch := await NOTICE.unless_heard(self._batch(step))) is None:
            state.league[:], state.wins[:] = before
        return batch

    async def _batch(self, step: int) -> _Batch:
        began, version = time.monotonic(), self.matchmaker.stack.pools[self.seat].version
        card = await self.matchmaker.play(self.seat, self.scenarios(step), step)
        bouts = [*chain(*card.groups)]
        require_played(bouts)
        if not any(said_by(self.seat, bout.conversation.turns) for bout in bouts):
            # A user that spoils every opening leaves the target no samples to measure the log-prob gap on.
            bouts = await replace(self.matchmaker.game, simulator=None).play(bouts[0].scenario, f"gap/{step}")
        rows = [row for bout in bouts for row in rows_of(self.seat, bout.conversation.turns)]
        return _Batch(card, await self._to_learn_from(card), rows, version, time.monotonic() - began)

    async def _to_learn_from(self, card: Card) -> Groups:
        if self.seat is not Seat.TARGET or not self.matchmaker.stack.config.batch.demonstrations:
            return card.groups
        game, model = self.matchmaker.game, self.matchmaker.models[self.seat]
        return await asyncio.gather(*(with_demonstration(game, model, group) for group in card.groups))

    async def _learn(self, batch: _Batch, step: int) -> dict[str, Any]:
        stack, episodes = self.matchmaker.stack, episodes_of(self.seat, batch.groups)
        stale = batch.version != stack.pools[self.seat].version
        figures = self._figures(batch.card, episodes) | {"staleness": int(stale), "seconds/rollout": batch.seconds}
        if self.seat is Seat.TARGET and stack.config.batch.demonstrations:
            figures["demonstrations"] = sum(map(len, batch.groups)) - sum(map(len, batch.card.groups))
        if stack.config.batch.oversample:
            live = sorted(live_groups(episodes))  # drawn, since the kinds of opponent stand in order
            kept = set(seeded(stack.config.seed, "kept", step).sample(live, len(live))[: stack.config.batch.scenarios])
            episodes, figures["trained_groups"] = [one for one in episodes if one.group in kept], len(kept)
        with busy("update"):
            async with stack.engines_asleep():
                figures |= await self.learner.update(episodes, step)
                if batch.rows and "logprob_gap" not in figures and not stale:
                    figures["logprob_gap"] = await self.learner.logprob_gap(batch.rows)
        if stale and "logprob_gap" in figures:  # it measures the last update then, and not the engine
            figures["stale_gap"] = figures.pop("logprob_gap")
        return figures

    def _figures(self, card: Card, episodes: Sequence[Episode]) -> dict[str, Any]:
        bouts = [*chain(*card.groups)]
        figures: dict[str, Any] = step_figures([*chain(*card.contested)])
        figures["dead_groups"] = 1 - len(live_groups(episodes)) / len(card.groups)
        figures["failed"] = 1 - len(require_played(bouts)) / len(bouts)
        figures |= voice_figures(bouts, self.seat, self.realism)
        if self.seat is Seat.SIMULATOR:
            figures |= {
                f"tactics/{name}": share for name, share in tactic_shares(self.matchmaker.game.task, bouts).items()
            }
        if outcomes := [bout.outcome for bout in chain(*card.scripted) if bout.fair]:
            figures["scripted_success"] = fmean(outcomes)
        if outcomes := [bout.outcome for bout in chain(*card.replayed) if bout.fair]:
            figures |= {"replays": len(card.replayed), "replay_success": fmean(outcomes)}
        if wins := [bout.fair_win for bout in chain(*card.past) if not bout.conversation.failed]:
            figures |= {"league/opponent": card.opponent, "league/fair_wins": fmean(wins)}
        return figures
