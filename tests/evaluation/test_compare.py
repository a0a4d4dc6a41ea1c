import pytest

from sparring.evaluation.compare import compare, find_runs
from sparring.evaluation.run_folder import RunFolder
from sparring.rollout.errors import InputError
from tests.evaluation.synthetic import record
from tests.evaluation.synthetic_eval import write_eval_run, write_scores


def compared(*runs):
    return compare([run.path for run in runs])


def difference(summary):
    return summary["rows"][0]["cells"][1]["difference"]


def test_each_run_keeps_the_figures_of_its_own_summary(tmp_path):
    runs = [write_eval_run(tmp_path / name, 10, 2, seed=seed) for seed, name in enumerate("ab")]
    summary = compared(*runs)
    assert {"gap", "ratio", "headline", "pass^2", "sharded/premature"} < {row["metric"] for row in summary["rows"]}
    for row in summary["rows"]:
        for cell, own in zip(row["cells"], (run.summary() for run in runs), strict=True):
            assert cell["value"] == own["metrics"][row["metric"]]
            assert [cell["low"], cell["high"]] == own["intervals"][row["metric"]]
    metrics = summary["metrics"]
    for name in ("gap", "ratio", "headline"):
        assert metrics[f"b/difference/{name}"] == pytest.approx(metrics[f"b/{name}"] - metrics[f"a/{name}"])
    assert ([run["settings"] for run in summary["runs"]], summary["warnings"]) == ([{"seed": 0}, {"seed": 1}], [])


def test_differences_and_changes_are_of_shared_scenarios(tmp_path):
    before = write_scores(tmp_path / "a", [1.0] * 30 + [0.5] + [0.0] * 10)
    after = write_scores(tmp_path / "b", [0.5] * 29 + [0.0, 1.0])
    summary = compared(before, after)
    assert (difference(summary)["value"], difference(summary)["scenarios"]) == (-15 / 31, 31)
    changes = [(change["scenario"], change["baseline"], change["value"]) for change in summary["changes"]]
    assert (len(changes), changes[0], changes[-1]) == (21, ("29", 1, 0), ("30", 0.5, 1))


def test_an_id_that_means_another_scenario_is_not_paired(tmp_path):
    before = write_scores(tmp_path / "a", [1.0, 1.0], fingerprints={"0": "x", "1": "y"})
    after = write_scores(tmp_path / "b", [1.0, 0.0], fingerprints={"0": "x", "1": "z"})
    summary = compared(before, after)
    assert (difference(summary)["value"], summary["changes"]) == (0, [])
    assert "1 id for different scenarios" in summary["warnings"][0]
    assert "only 1 scenario" in summary["warnings"][1]


def test_figures_of_different_protocols_are_not_paired(tmp_path):
    summary = compared(write_scores(tmp_path / "a", [1.0]), write_scores(tmp_path / "b", [0.0], protocol="full"))
    assert summary["metrics"]["b/pass^1"] == 0
    assert not any("difference" in name for name in summary["metrics"])
    assert "share no protocol" in summary["warnings"][0]


def test_a_training_run_is_paired_with_an_evaluation(tmp_path):
    trained = RunFolder(tmp_path / "trained")
    trained.append_conversations(
        record(stage=stage, scenario=f"held_out/{n}", id=f"{stage}/sharded/held_out/{n}/0", outcome=outcome)
        for stage, outcome in (("after", 1.0), ("before", 0.0))
        for n in range(10)
    )
    trained.write_summary({"command": "train"})
    (trained.path / "config.yaml").write_text("seed: 0\nschedule: {rounds: 2}\nsimulator: {model: small}\n")
    summary = compared(write_scores(tmp_path / "a", [0.25] * 10, config={"user": "scripted"}), trained)
    assert (difference(summary)["value"], summary["warnings"], summary["runs"][1]["settings"]) == (0.75, [], {})


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"task": {"class": "other"}}, "differ in task"),
        ({"data": "other.json"}, "differ in data"),
        ({"judge": {"model": "other"}}, "differ in judge"),
        ({"user": "model", "simulator": {"model": "other"}}, "differ in user"),
    ],
)
def test_another_yardstick_is_pointed_out(tmp_path, change, warning):
    config = {"task": {"class": "sharded"}, "data": "shards.json", "user": "scripted"}
    before = write_scores(tmp_path / "a", [1.0] * 10, config=config)
    (found,) = compared(before, write_scores(tmp_path / "b", [1.0] * 10, config=config | change))["warnings"]
    assert warning in found


def test_runs_of_one_name_are_told_apart(tmp_path):
    old, new = (write_scores(tmp_path / parent / "run", [1.0]) for parent in ("old", "new"))
    assert [run["name"] for run in compared(old, new, old)["runs"]] == ["old/run", "new/run", "old/run (2)"]


def test_a_sweep_gives_its_finished_members_in_order(tmp_path, caplog):
    names = ["t=0.25,n=2", "t=0.25,n=10", "t=0.5,n=2"]
    members = [write_scores(tmp_path / name, [1.0]).path for name in names]
    write_eval_run(tmp_path / "killed", 1, 1, finished=False)
    RunFolder(tmp_path / "compared").write_summary({"command": "compare"})
    (tmp_path / "notes.txt").write_text("")
    assert find_runs([str(tmp_path)]) == members
    assert "killed has not finished" in caplog.text
    assert find_runs([str(members[2]), str(tmp_path)]) == [members[2], *members[:2]]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "no such folder"),
        ("good/summary.json", "this is a file"),
        ("empty", "not a run folder"),
        ("killed", "not finished"),
        ("made", "a run of generate"),
        ("good", "needs two"),
    ],
)
def test_what_cannot_be_compared_is_named(tmp_path, name, cause):
    write_scores(tmp_path / "good", [1.0])
    write_eval_run(tmp_path / "killed", 1, 1, finished=False)
    RunFolder(tmp_path / "made").write_summary({"command": "generate"})
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match=cause) as error:
        find_runs([str(tmp_path / name)])
    assert name in str(error.value)
