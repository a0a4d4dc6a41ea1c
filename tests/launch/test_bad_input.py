"""Whatever is wrong with a command is said before Ray starts, with exit code 2 and no traceback."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from sparring import load_config
from sparring.evaluation.run_folder import RunFolder
from sparring.launch import job
from sparring.launch.cli import main
from sparring.launch.run_config import write_config
from sparring.rl.checkpoints import Checkpoints
from sparring.rl.schedule import Scenarios
from tests.coin_task import CONFIG_DIR, overrides


@pytest.fixture
def refused(tiny, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(job, "ray_session", lambda *_: pytest.fail("Ray was started"))

    def run(*arguments):
        base = [f"target.model={tiny['target']}", f"simulator.model={tiny['simulator']}", "out=run"]
        assert main(["train", *base, *arguments]) == 2
        message = capfd.readouterr().err
        assert "Traceback" not in message
        return message

    return run


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["target.lrr=1"], "target.lrr is not a setting. Did you mean target.lr?"),
        (["+target.colour=red"], "target.colour is not a setting"),
        (["nonsense"], "'nonsense' is not of the form key=value"),
        (["task=chess"], "orders"),
        (["seed=0,1"], "--multirun"),
        (["seed=${nowhere}"], "nowhere"),
        (["target.lr=-1"], "target.lr is -1, but it should be greater than 0"),
        (["target.lr=nan"], "target.lr is nan"),
        (["target.max_tokens=true"], "target.max_tokens is True"),
        (["batch.scenarios=2.5"], "batch.scenarios is 2.5"),
        (["batch.group_size=1"], "GRPO"),
        (["simulator.temperature=0"], "must sample"),
        (["target.context=5000"], "1024 positions"),
        (["target.context=16"], "first prompt"),
        (["target.tensor_parallel=3"], "tensor_parallel"),
        (["learner.ranks=4096"], "learner.ranks is 4096"),
        (["hardware.device=cuda", "hardware.share_gpus=false", "target.replicas=99"], "101 GPU"),
        (["gate=[good]"], "not a bound"),
        (['gate=["pass1>=0.5"]'], "no figure named pass1"),
        (['gate=["pass^9>=0.5"]'], "no figure named pass^9"),
        (["task=sharded", "data=~nobody-at-all/f.json"], "not a usable path"),
        (["out=" + "x" * 300], "not a usable path"),
        (["--multirun", "seed=range(0,0)"], "lists no values"),
        (["--cfg", "task=chess"], "chess"),
        (["task.turns=1"], "task.turns is 1"),
        (["+task.colour=red"], "colour"),
        (["task.class=missing.py:Task"], "missing.py"),
        (["task.class=json:dumps"], "no subclass"),
        (["task=sharded"], "add data=FILE"),
        (["data=problems.json"], "reads no file"),
        (["task=sharded", "data=my problems (é).json"], "my problems (é).json"),
        (["target.model=./nowhere"], "target.model: ./nowhere is not a folder"),
        (["--config-dir", "nowhere"], "nowhere is not a folder"),
        (["--multirun", "target.lr=1e-5,-1"], "target.lr is -1"),
        (["--multirun", "learner.ranks=1,4096"], "learner.ranks is 4096"),
        (["--multirun", "target.context=512,16"], "first prompt"),
        (["engine.options.max_batch=0"], "max_batch is 0"),
        (["engine.options.cache_mib=-1"], "cache_mib is -1"),
        (["schedule.overlap=true", "learner.checkpoint_every=1"], "raise learner.checkpoint_every"),
        (["algorithm.importance_cap=0.5"], "importance_cap is 0.5"),
        (["algorithm=ppo", "batch.oversample=1"], "batch.oversample drops groups"),
        (["warmup.steps=0", "gate=gain/warmup/sharded>=0"], "no figure named gain/warmup/sharded"),
        (["schedule.simulator_steps=0", "gate=logprob_gap/simulator<1"], "no figure named logprob_gap/simulator"),
        (["gate=held_out/worst>=0.5"], "no figure named held_out/worst"),
        (["task=shop", "eval.users=development", "gate=held_out/worst>=0.5"], "no figure named held_out/worst"),
        (["eval.users=development"], "the task Orders has no such users"),
        (["task=shop", "task.turns=21"], "at most 20"),
        (["user=one_message", "league.share=0.5"], "user is one_message"),
    ],
)
def test_a_wrong_setting_is_named(refused, arguments, cause):
    assert cause in refused(*arguments)


def test_a_malformed_data_file_is_named_with_its_line(refused, tmp_path):
    (tmp_path / "bad.json").write_text('[\n{"task": "math",\n oops}]')
    message = refused("task=sharded", "data=bad.json")
    assert "bad.json" in message
    assert "line 3" in message
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("chat_template.jinja", None, "no chat template"),
        ("chat_template.jinja", "{% if %}", "chat template"),
        ("config.json", None, "no config.json"),
        ("config.json", "{", "config.json is not valid JSON"),
        ("config.json", '{"max_position_embeddings": "1024"}', "`max_position_embeddings` is '1024'"),
        ("config.json", '{"text_config": [1]}', "`text_config` must be"),
        ("model.safetensors.index.json", '{"weight_map": []}', "`weight_map` must"),
        ("model.safetensors", None, "lacks model.safetensors"),
        ("model.safetensors", "torn", "model.safetensors cannot be read"),
    ],
)
def test_a_damaged_model_is_named(refused, tiny, tmp_path, file, content, cause):
    damaged = shutil.copytree(tiny["simulator"], tmp_path / "damaged") / file
    damaged.unlink(missing_ok=True)
    if content:
        damaged.write_text(content)
    message = refused("simulator.model=damaged")
    assert "simulator.model" in message
    assert cause in message


def test_a_mistake_in_a_users_task_is_shown_with_its_line(refused, tmp_path):
    (tmp_path / "mine.py").write_text("import sparring\n\nundefined_name\n")
    assert "mine.py, line 3): NameError" in refused("task.class=mine.py:Mine")


@pytest.mark.parametrize(
    "method",
    ["max_turns", "complete", "fouls", "demonstrate", "note", "deliver", "plain_script", "unmet_users", "tactics_used"],
)
def test_a_mistake_in_a_method_that_only_training_calls_is_shown_at_once(refused, tmp_path, method):
    (tmp_path / "mine.py").write_text(
        f"import sparring.tasks.orders as o\nclass Mine(o.Orders):\n    def {method}(self, *_): return undefined\n"
    )
    assert "mine.py, line 3): NameError" in refused("task.class=mine.py:Mine")


@pytest.mark.parametrize(
    ("users", "cause"),
    [
        ("{'terse': lambda *_: 'Red.'}", "the user terse must return a list of its turns"),
        ("{'mute': lambda *_: []}", "the user mute must return a list of its turns"),
        ("{'single_turn': self.script}", "'single_turn' cannot be a user's name"),
        ("{'lost': lambda *_: undefined}", "mine.py, line 3): NameError"),
    ],
)
def test_a_user_who_would_play_last_is_tried_first(refused, tmp_path, users, cause):
    (tmp_path / "mine.py").write_text(
        f"import sparring.tasks.orders as o\nclass Mine(o.Orders):\n    def unmet_users(self, *_): return {users}\n"
    )
    assert cause in refused("task.class=mine.py:Mine")


def test_a_task_that_does_not_repeat_itself_is_refused(refused, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import random, sparring.tasks.orders as o\n"
        "class Mine(o.Orders):\n"
        "    def script(self, scenario, rng): return [str(random.random())]\n"
    )
    assert "different scenarios or scripts" in refused("task.class=mine.py:Mine")


def test_a_folder_with_someone_elses_files_is_left_alone(refused, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "metrics.jsonl").write_text("mine\n")
    assert "not a Sparring run" in refused()
    assert (tmp_path / "run" / "metrics.jsonl").read_text() == "mine\n"


def test_a_run_is_not_resumed_under_other_settings(refused, tiny, tmp_path, capfd):
    settings = ["--config-dir", str(CONFIG_DIR), *overrides(tiny)]
    main(["train", *settings, "--cfg"])
    (tmp_path / "run" / "checkpoints").mkdir(parents=True)
    older = {key: value for key, value in yaml.safe_load(capfd.readouterr().out).items() if key != "personas"}
    (tmp_path / "run" / "config.yaml").write_text(yaml.safe_dump({"version": 1, **older}))
    (tmp_path / "run" / "checkpoints" / "state.json").write_text(json.dumps({"version": 1, "step": 3}))
    message = refused(*settings, "seed=4", "learner.idle=keep")
    assert "seed was 0 and is now 4" in message
    assert "learner.idle" not in message
    assert "the task or its data has changed" in refused(*settings)


def test_a_run_is_not_resumed_with_other_answers_unless_it_stored_none(refused, tiny, tmp_path):
    def write(answer):
        records = [
            {"task_id": f"p{i}", "task": "math", "question": f"Q{i}?", "answer": f"#### {answer}"}
            | {"shards": [{"shard_id": 1, "shard": f"Q{i}?"}, {"shard_id": 2, "shard": "It is red."}]}
            for i in range(10)
        ]
        (tmp_path / "sums.json").write_text(json.dumps(records))

    write(7)
    settings = [f"{seat}.model={folder}" for seat, folder in tiny.items()] + ["task=sharded", "data=sums.json"]
    config, task = job.check(load_config([*settings, "out=run"]))
    scenarios, run = Scenarios(task, 0), RunFolder(tmp_path / "run")
    write_config(run, config)
    checkpoints = Checkpoints(run)
    checkpoints.state.task, checkpoints.state.rules = scenarios.fingerprint(), scenarios.rules_fingerprint()
    checkpoints.commit()
    write(8)
    assert "the task or its data has changed" in refused(*settings)
    state = tmp_path / "run" / "checkpoints" / "state.json"
    state.write_text(json.dumps({key: value for key, value in json.loads(state.read_text()).items() if key != "rules"}))
    assert job.check(config)[0] == config


def test_a_wrong_setting_or_model_is_refused_without_importing_the_training_stack(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    program = (
        "import sys; from sparring.launch.cli import main;"
        f"codes = main(['train', 'seed=x']), main(['train', 'target.model={tmp_path}']);"
        "print(codes, sorted({'torch', 'ray', 'transformers', 'verl'} & sys.modules.keys()))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path, check=True)
    assert done.stdout.strip() == "(2, 2) []"
