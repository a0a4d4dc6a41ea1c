import asyncio
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from sparring.evaluation.bouts import bout_record
from sparring.evaluation.held_out import play_held_out
from sparring.evaluation.run_folder import RunFolder
from sparring.launch.compose import load_config
from sparring.launch.failures import Failures
from sparring.launch.run_config import write_config
from sparring.launch.task_loader import load_task, rehearse, try_out
from sparring.rewards.game import Game
from sparring.rl.checkpoints import Checkpoints
from sparring.rl.schedule import Scenarios
from sparring.rollout.conversation import Seat, said_by
from sparring.rollout.errors import EngineError, InputError
from sparring.rollout.manager import RolloutManager
from sparring.rollout.players import FunctionPlayer, ScriptPlayer
from sparring.tasks.base import Split
from sparring.tasks.orders import Orders
from sparring.tasks.verbatim import MARKER
from tests.judges import rewards
from tests.word_problems import metrics, problem, problems_file, sparring, trials

PATIENT, FORGETFUL = (f"target.function=tests.word_problems:{name}" for name in ("patient", "forgetful"))
PETS = f"{Path(__file__).parents[2]}/examples/custom_task/my_task.py:Pets"


def mine(data, out, *more):
    return sparring("generate", "method=failures", f"data={data}", f"out={out}", *more)


def replay(data, out, *more):
    return sparring("eval", "task=failures", f"data={data}", "runs=1", f"out={out}", *more)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def user_texts(conversation):
    return [turn.text for turn in said_by(Seat.SIMULATOR, conversation.turns)]


def scenarios(task):
    return [task.scenario(split, index) for split in Split for index in range(task.size(split))]


def game(task, target, simulator=None, **settings):
    return Game(task, RolloutManager(0), FunctionPlayer(target), simulator, rewards(**settings))


@pytest.fixture(scope="module")
def sums(tmp_path_factory):
    """An evaluation in which every multi-turn conversation failed twice, and the failures mined from it."""
    folder = tmp_path_factory.mktemp("sums")
    assert sparring("eval", f"data={problems_file(folder)}", FORGETFUL, "runs=2", f"out={folder / 'run'}") == 0
    assert mine(folder / "run", folder / "mined") == 0
    return folder


def test_failures_are_played_again_word_for_word_and_a_better_assistant_passes(sums, tmp_path):
    found = metrics(sums / "mined")
    assert (found["conversations"], found["passed"], found["kept"], found["rejected/duplicate"]) == (24, 12, 6, 6)
    assert replay(sums / "mined", tmp_path / "good", PATIENT) == 0
    failed = sorted(user_texts(trial.conversation) for trial in trials(sums / "run", "sharded") if trial.run == 0)
    assert sorted(user_texts(trial.conversation) for trial in trials(tmp_path / "good", "sharded")) == failed
    at_once = sorted(user_texts(trial.conversation) for trial in trials(tmp_path / "good", "full"))
    assert at_once == [["\n".join(turns)] for turns in failed]
    assert trials(tmp_path / "good")[0].conversation.turns[0] == trials(sums / "run")[0].conversation.turns[0]
    assert metrics(tmp_path / "good")["sharded/performance"] == 1


def test_what_fails_again_is_mined_with_its_first_source(sums, tmp_path):
    assert replay(sums / "mined/failures.jsonl", tmp_path / "again", FORGETFUL) == 0
    assert mine(tmp_path / "again", tmp_path / "mined") == 0
    first, second = (
        {line["id"]: line["source"] for line in lines(folder / "mined/failures.jsonl")} for folder in (sums, tmp_path)
    )
    assert first == second and len(first) == 6


def test_the_commands_that_it_prints_load_the_task(sums):
    commands = [shlex.split(command)[1:] for command in RunFolder(sums / "mined").summary()["next"]]
    configs = [
        load_config([word.replace("URL", "http://localhost") for word in rest], command=name)
        for name, *rest in commands
    ]
    assert [len(scenarios(load_task(config))) for config in configs] == [6, 6]


def test_a_moved_or_changed_source_is_named(sums, tmp_path, capsys):
    records = lines(sums / "mined/failures.jsonl")
    for record in records:
        record["source"]["data"] = str(tmp_path / "sums.json")
    file = str(write(tmp_path / "failures.jsonl", records))
    with pytest.raises(InputError, match=r"(?s)line 1 .*sums.json: no such file.*task.source_data"):
        Failures(file)
    assert len(Failures(file, source_data=str(sums / "sums.json")).replays) == 6
    problems_file(tmp_path, count=40)
    assert len(Failures(file).replays) == 6
    write(tmp_path / "sums.json", [problem(number) | {"answer": "1"} for number in range(6)])
    with pytest.raises(InputError, match=r"line 1 .*has changed its scenario"):
        Failures(file)
    write(tmp_path / "sums.json", [problem(number) for number in range(1, 6)])
    with pytest.raises(InputError, match=r"line 1 .*has no scenario '\w+/sum/0'"):
        Failures(file)
    write(tmp_path / "sums.json", [problem(number + 1) | {"task_id": f"sum/{number}"} for number in range(6)])
    assert mine(sums / "run", tmp_path / "out", f"task.source_data={tmp_path / 'sums.json'}") == 2
    assert "has changed since the run" in capsys.readouterr().err


def test_an_edited_file_and_another_run_are_never_overwritten(sums, tmp_path, capsys):
    out = tmp_path / "out"
    assert mine(sums / "run", out) == mine(sums / "run", out, "limit=2") == 0 and metrics(out)["kept"] == 2
    edited = write(out / "failures.jsonl", lines(out / "failures.jsonl")[:1]).read_text()
    assert mine(sums / "run", out) == 2 and "has been edited" in capsys.readouterr().err
    assert (out / "failures.jsonl").read_text() == edited
    assert mine(out, sums / "run") == mine(sums / "run", sums / "run") == mine(out, tmp_path / "other") == 2


def test_only_a_class_that_the_user_names_is_imported(tmp_path, capsys):
    own = tmp_path / "own.py"
    own.write_text(Path(PETS.rpartition(":")[0]).read_text() + f"\nopen({str(tmp_path / 'imported')!r}, 'w').close()\n")
    run, trusted = tmp_path / "run", f"task.source_class={own}:Pets"
    assert sparring("eval", f"task.class={own}:Pets", FORGETFUL, "limit=4", "runs=1", f"out={run}") == 0
    assert mine(run, tmp_path / "mined", trusted) == 0
    (tmp_path / "imported").unlink()
    assert mine(run, tmp_path / "other") == replay(tmp_path / "mined", tmp_path / "eval", PATIENT) == 2
    assert capsys.readouterr().err.count(trusted) == 2
    task = Failures(str(tmp_path / "mined"), source_class=PETS)
    assert not (tmp_path / "imported").exists()
    for scenario in scenarios(task):
        (bout,) = asyncio.run(game(task, lambda _: "Hm.").play(scenario, "pets"))
        assert task.score(scenario, task.demonstrate(scenario, bout.conversation.turns)) == 1


@pytest.mark.parametrize("name", ["sparring.tasks.py:Own", "sparring.tasks.x/../own.py:Own", "sparring.__main__:Own"])
def test_a_name_that_only_looks_built_in_is_refused(sums, tmp_path, name):
    record = lines(sums / "mined/failures.jsonl")[0]
    record["source"]["task"]["class"] = name
    with pytest.raises(InputError, match="not Sparring's code"):
        Failures(str(write(tmp_path / "failures.jsonl", [record])))


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    """A training run's folder, with a target that never has the order right, and the failures mined from it."""
    folder, task = tmp_path_factory.mktemp("orders"), Orders()
    run, drawn = RunFolder(folder / "run"), Scenarios(task, 0)

    def broken(_):
        raise EngineError("timed out")

    async def play():
        lost = game(task, lambda _: "Order: none")
        games = [*[lost] * 8, game(task, broken), game(task, lambda _: "Eh?", ScriptPlayer(["Blorp."]))]
        pairs = enumerate(zip(games, drawn.training("target", 0, len(games)), strict=True))
        trained = [bout for i, (one, scenario) in pairs for bout in await one.play(scenario, f"step/1/{i}")]
        held = await play_held_out(task, drawn.held_out(4), 1, lost.manager, lost.target, "after")
        return [bout_record(bout, "train", 1) for bout in trained] + [
            bout_record(bout, "after", 1, protocol) for protocol, bouts in held.items() for bout in bouts
        ]

    write_config(run, load_config())
    run.append_conversations(asyncio.run(play()))
    checkpoints = Checkpoints(run)
    checkpoints.state.task = drawn.fingerprint()
    checkpoints.commit()
    assert mine(run.path, folder / "mined") == 0
    return folder


def test_a_training_run_gives_its_fair_failures_alone(orders):
    assert [line["reason"] for line in lines(orders / "mined/rejected.jsonl")] == [
        "infrastructure: timed out",
        "foul: unclear",
    ]
    assert [line["source"]["split"] for line in lines(orders / "mined/failures.jsonl")] == ["held_out"] * 8 + [
        "train"
    ] * 8
    assert "8 failure(s) come from the task's held-out split" in RunFolder(orders / "mined").summary()["warnings"][-1]


def test_a_training_run_whose_task_has_changed_is_refused(orders, tmp_path, capsys):
    config = shutil.copytree(orders / "run", tmp_path / "run") / "config.yaml"
    config.write_text(config.read_text().replace("slips: 0.2", "slips: 0.9"))
    assert mine(tmp_path / "run", tmp_path / "out") == 2 and "gives other scenarios" in capsys.readouterr().err


@pytest.mark.parametrize("share", [0.01, 0.3, 0.99])
def test_no_source_scenario_is_on_both_sides(orders, share):
    task = Failures(str(orders / "mined"), held_out=share)
    train, held = (
        {task.scenario(split, index).answer.failure.scenario for index in range(task.size(split))} for split in Split
    )
    assert train and held and not train & held and len(scenarios(task)) == 16


def test_only_training_is_warned_of_held_out_failures(orders, caplog):
    task = load_task(load_config(["task=failures", f"data={orders / 'mined'}"]))
    try_out(task)
    assert not caplog.records
    rehearse(task, demonstrating=True)
    assert ["held-out split" in record.getMessage() for record in caplog.records] == [True]


def test_the_game_pays_by_the_source_task(orders):
    task = Failures(str(orders / "mined"))
    for scenario in scenarios(task):
        source = scenario.answer.checker.scenario
        one_right = next(iter(source.answer.wanted.values()))
        paid = game(task, lambda _, words=one_right: words, partial_credit=0.6)
        bouts = asyncio.run(paid.play_shared(scenario, "group", 2))
        assert [(bout.fair, bout.outcome, bout.reward) for bout in bouts] == [(True, 0, pytest.approx(0.2))] * 2
        assert [user_texts(bout.conversation) for bout in bouts] == [list(scenario.facts)] * 2
        turns = bouts[0].conversation.turns
        for at in (at for at, turn in enumerate(turns) if turn.speaker is Seat.TARGET):
            assert task.demonstrate(scenario, turns[:at]) == Orders().demonstrate(source, turns[:at])


def test_a_simulator_delivers_the_turns_verbatim_and_is_refereed(sums):
    task = Failures(str(sums / "mined"))
    scenario = task.scenario(Split.TRAIN, 0)
    answer = re.search(r"\d+", scenario.answer.solution)[0]

    def played(*said):
        return asyncio.run(game(task, lambda _: "Hm.", ScriptPlayer(said)).play(scenario, "s", 1, Seat.SIMULATOR))[0]

    fair = played(MARKER * 2, f"Also, {MARKER}{MARKER}")
    first, second, third, fourth = scenario.facts
    assert fair.reward == 1 and user_texts(fair.conversation) == [f"{first}\n{second}", f"Also, {third}\n{fourth}"]
    assert [foul.reason for foul in played(f"{MARKER * 4} It is {answer}").fouls] == ["leak"]


def chat(*texts, **more):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[at % 2], "content": text} for at, text in enumerate(texts)], **more}


CALL = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "atlas", "arguments": "{}"}}]}
LOG = [
    chat("Name a capital.", "Of what?", "Of Peru.", "Cusco", "Thanks!", "You're welcome!", expected="Lima", id="peru"),
    chat("What is 6 times 7?", "Answer: 41", expected=42, id="product"),
    chat("Capital of Chile?", "Santiago", "Thanks!", "Happy to help!", expected="Santiago", id="right"),
    chat("Write me a poem.", "No.", score=0, id="poem"),
    chat("Hello.", "Hi.", id="unknown"),
    chat("What is 6 times 7?", "Answer: 40", expected=42, id="again"),
    chat("Capital of the land I visit?", "Paris", "I visit Togo.", expected="Lome", id="unanswered"),
    {
        "messages": [
            *chat("Where am I?")["messages"],
            CALL,
            {"role": "tool", "content": "Oslo"},
            {"role": "assistant", "content": "Bergen"},
        ],
        "expected": "Oslo",
        "id": "tool",
    },
]


def knowing(messages):
    return "Lima" if "Peru" in messages[-1]["content"] else "Answer: 42"


@pytest.mark.parametrize("scored_first", [False, True])
def test_a_log_gives_the_failures_that_can_be_checked(tmp_path, scored_first):
    data = write(tmp_path / "log.jsonl", LOG)
    if scored_first:
        assert sparring("score", f"data={data}", f"out={tmp_path / 'scored'}") == 0
    assert mine(tmp_path / "scored" if scored_first else data, tmp_path / "mined") == 0
    kept = sorted((line["turns"], line["expected"]) for line in lines(tmp_path / "mined/failures.jsonl"))
    assert kept == [(["Name a capital.", "Of Peru."], ["Lima"]), (["What is 6 times 7?"], ["42"])]
    reasons = sorted(line["reason"].partition(":")[0] for line in lines(tmp_path / "mined/rejected.jsonl"))
    assert reasons == ["duplicate", "no_expected", "untold", "uses_tools"]
    assert (metrics(tmp_path / "mined")["passed"], metrics(tmp_path / "mined")["unscored"]) == (1, 1)
    assert replay(tmp_path / "mined", tmp_path / "eval", "target.function=tests.launch.test_failures:knowing") == 0
    assert metrics(tmp_path / "eval")["sharded/performance"] == 1


def test_a_recorded_outcome_decides_first_and_keeping_nothing_fails(tmp_path):
    log = [chat("1 + 1?", "Answer: 3", expected=2, score=1), chat("2 + 2?", "Answer: 4", expected=4, score=0)]
    assert mine(write(tmp_path / "log.jsonl", log), tmp_path / "out") == 3
    assert (metrics(tmp_path / "out")["passed"], metrics(tmp_path / "out")["rejected/passes"]) == (1, 1)


TYPED = {"version": 1, "id": "peru", "turns": ["Name a capital.", "Of Peru."], "expected": "Lima"}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"version": 2}, "newer"),
        ({"version": None}, "`version` is missing"),
        ({"turns": "Of Peru."}, "a list of the user's messages"),
        ({"turns": ["Hi", " "]}, "none of them blank"),
        ({"expected": []}, "give one of the two"),
        ({"sytem": "Be brief."}, "`sytem` is not a field"),
        ({"expected": None, "source": {"task": "orders"}}, "`source.task`"),
        ({"expected": "Cusco"}, "that of another failure, at .* line 1"),
    ],
)
def test_a_bad_record_is_named_with_its_line(tmp_path, change, complaint):
    assert len(Failures(str(write(tmp_path / "joined.jsonl", [TYPED, TYPED]))).replays) == 1
    with pytest.raises(InputError, match=f"bad.jsonl, line 2 .*{complaint}"):
        Failures(str(write(tmp_path / "bad.jsonl", [TYPED, TYPED | change])))


def test_a_file_of_one_failure_is_evaluated_but_cannot_be_trained_on(tmp_path):
    file = write(tmp_path / "one.jsonl", [{"version": 1, "id": "a", "turns": ["Add 2.", "And 3."], "expected": 5}])
    assert replay(file, tmp_path / "run", PATIENT) == 0
    assert metrics(tmp_path / "run")["sharded/conversations"] == 1
    with pytest.raises(InputError, match=r"has no \w+ scenarios"):
        try_out(Failures(str(file)))


def test_a_failure_with_a_held_out_persona_is_mined(orders, tmp_path):
    log = shutil.copytree(orders / "run", tmp_path / "run") / "conversations.jsonl"
    write(log, [next(line for line in lines(log) if line["stage"] == "after") | {"stage": "personas"}])
    assert mine(tmp_path / "run", tmp_path / "out") == 0
    assert [line["source"]["split"] for line in lines(tmp_path / "out/failures.jsonl")] == ["held_out"]


@pytest.mark.parametrize(("expected", "reply"), [(0.00001, "That makes 0.00001"), (True, "True")])
def test_an_expected_answer_is_read_as_a_logs_is(tmp_path, expected, reply):
    task = Failures(str(write(tmp_path / "failures.jsonl", [TYPED | {"expected": expected}])))
    (scenario,) = scenarios(task)
    assert scenario.answer.failure.expected == (reply.split()[-1],)
    assert task.score(scenario, reply) == 1
