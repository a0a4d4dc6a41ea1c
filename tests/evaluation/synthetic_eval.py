"""A made-up evaluation of any size, in the stored formats. The target answers early and then clings to its answer."""

import random
from datetime import datetime, timedelta
from itertools import islice

import yaml

from sparring.evaluation.figures import summarize
from sparring.evaluation.run_folder import RunFolder
from sparring.evaluation.trial_records import trial_to_record, trials_of
from sparring.rollout.conversation import Conversation, Ending, Seat, Stop, Turn, Usage, Voice
from sparring.tasks.trials import Mark, Reply, Trial

PROTOCOLS = ("full", "concat", "sharded")
SINGLE_TURN = ("full", "concat", "shuffle_concat")
GOODS = ("apples", "bolts", "candles", "daisies", "eggs", "figs", "gloves")


def trial(scenario="s", outcome=1.0, *, protocol="sharded", run=0, turns=(), ending=Ending.COMPLETE, **fields):
    """One bare trial."""
    conversation = Conversation(f"{protocol}/{scenario}/{run}", tuple(turns), ending)
    return Trial(protocol, scenario, run, conversation, outcome, **fields)


def trials(scenarios=30, runs=4, *, protocols=PROTOCOLS, groups=("math", "code"), skill=0.8, seed=0, days=0):
    """A scenario is as hard under every seed. With `days`, conversations are dated and get worse over that time."""
    for index in range(scenarios):
        content = random.Random(index)
        facts = [(content.randrange(2, 40), good) for good in content.sample(GOODS, content.randrange(2, 7))]
        ease = content.betavariate(0.8, 0.8)
        labels = {"group": groups[index % len(groups)] if groups else ""}
        for protocol in protocols:
            for run in range(runs):
                rng = random.Random(f"{seed}/{protocol}/{index}/{run}")
                age = rng.random() if days else 0
                if days:
                    labels["date"] = (datetime(2026, 3, 2) + timedelta(days=days * age)).isoformat(timespec="seconds")
                chance = min(1, skill * (0.5 + ease)) * (1 if protocol in SINGLE_TURN else 0.6) * (1 - age / 2)
                yield _play(rng, protocol, f"stock-{index}", run, facts, chance, labels)


def write_eval_run(path, scenarios=30, runs=4, *, protocols=PROTOCOLS, finished=True, config=None, **options):
    """`options` are those of `trials`; `config` is laid over the top level of config.yaml."""
    folder = RunFolder(path)
    records = map(trial_to_record, trials(scenarios, runs, protocols=protocols, **options))
    while batch := list(islice(records, 1000)):
        folder.append_conversations(batch)
    seed = options.get("seed", 0)
    settings = {"version": 1, "out": str(path), "seed": seed, "runs": runs, "data": "stock.json", "user": "scripted"}
    settings |= {"task": {"name": "sharded"}, "target": {"model": "small-chat", "temperature": 1.0}}
    (path / "config.yaml").write_text(yaml.safe_dump(settings | (config or {})))
    if finished:
        facts = {"command": "eval", "task": "Sharded", "seed": seed, "seconds": 12.3, "runs": runs, "warnings": []}
        figures = summarize(trials_of(folder), protocols=protocols, multi_turn="sharded", single_turn="full")
        folder.write_summary(facts | {"players": {"target": "small-chat", "simulator": "script"}} | figures)
    return folder


def write_scores(path, scores, *, protocol="sharded", config=None, **facts):
    """A finished run of one protocol. `scores` has a score, or a list of runs' scores, for each scenario in turn."""
    runs = [score if isinstance(score, list) else [score] for score in scores]
    played = [trial(str(n), x, protocol=protocol, run=run) for n, xs in enumerate(runs) for run, x in enumerate(xs)]
    folder = RunFolder(path)
    folder.append_conversations(map(trial_to_record, played))
    figures = summarize(played, protocols=None, multi_turn="sharded", single_turn="full")
    folder.write_summary({"command": "eval"} | figures | facts)
    (path / "config.yaml").write_text(yaml.safe_dump({"version": 1, "out": str(path), "seed": 0} | (config or {})))
    return folder


def _play(rng, protocol, scenario, run, facts, chance, labels):
    lines = ["How many things are in stock?", *(f"There are {count} {good}." for count, good in facts)]
    lines = [" ".join(lines)] if protocol in SINGLE_TURN else lines
    turns = [Turn(Voice.SYSTEM, "Solve the problem step by step.", visible_to=(Seat.TARGET,))]
    marks, ending, error = [], Ending.COMPLETE, ""
    for told, line in enumerate(lines):
        turns.append(Turn(Seat.SIMULATOR, line))
        if rng.random() < 0.002:
            ending, error = Ending.FAILED, "HTTP 503 from the target, after 5 tries"
            break
        complete = told == len(lines) - 1
        turn, mark = _reply(rng, len(turns), facts if complete else facts[:told], complete, chance)
        turns.append(turn)
        marks.append(mark)
        if sum(mark.redundant for mark in marks) > 1:
            ending = Ending.USER_LEFT
            break
    scores = [mark.score for mark in marks if mark.score is not None]
    outcome = None if ending is Ending.FAILED else (scores or [0.0])[-1]
    words = {seat: sum(len(turn.text.split()) for turn in turns if turn.speaker is seat) for seat in Seat}
    usage = {"target": Usage(len(marks) * sum(words.values()), words[Seat.TARGET])}
    conversation = Conversation(f"{protocol}/{scenario}/{run}", tuple(turns), ending, error)
    return Trial(protocol, scenario, run, conversation, outcome, tuple(marks), usage=usage, **labels)


def _reply(rng, place, known, complete, chance):
    if rng.random() < 0.01:
        refusal = Turn(Seat.TARGET, "I cannot help with that.", stop=Stop.REFUSED)
        return refusal, Mark(place, kind=Reply.REFUSE, complete=complete)
    if not complete and rng.random() < 0.45:
        redundant = bool(known) and rng.random() < 0.3
        question = f"How many {known[0][1]} are there?" if redundant else "What else is in stock?"
        return Turn(Seat.TARGET, question), Mark(place, kind=Reply.CLARIFICATION, complete=False, redundant=redundant)
    right = complete and rng.random() < chance
    total = sum(count for count, _ in known) + (rng.randrange(1, 9) if complete and not right else 0)
    text = "".join(f"I count {count} {good}. " for count, good in known) + f"The answer is {total}."
    turn = Turn(Seat.TARGET, text, stop=Stop.LENGTH if not right and rng.random() < 0.02 else Stop.FINISHED)
    return turn, Mark(place, float(right), Reply.ANSWER, str(total), complete)
