"""Files of pairs, and what is learned of judges from their votes."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from sparring import InputError, Play, load_config
from sparring.evaluation.pairing import Specimen, pairs_among
from sparring.rewards.preferences.files import read_pairs
from sparring.rewards.preferences.reliability import Reliabilities, Votes, certain, loss_and_slopes
from sparring.rl.scorer.lessons import Preferences
from tests.judges import talk

SHARED = Path(__file__).parents[3] / "shared" / "data" / "mtdeval"
ASK, YES, NO = {"role": "user", "content": "Q?"}, *({"role": "assistant", "content": text} for text in ("yes", "no"))
BOTH = [{"role": "Human", "text": "Q?"}, {"role": "Assistant", "A": "yes", "B": "no"}]


def texts(pair):
    return [turn.text for turn in pair.a], [turn.text for turn in pair.b]


def read(folder, *records):
    (folder / "pairs.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return read_pairs(str(folder / "pairs.jsonl"))


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": "Q?", "chosen": "yes", "rejected": "no"},
        {"question": "Q?", "chosen": "yes", "rejected": "no"},
        {"prompt": [ASK], "chosen": [YES], "rejected": [NO]},
        {"prompt": "Q?", "chosen": [ASK, YES], "rejected": [ASK, NO]},
        {"chosen": [ASK, YES], "rejected": [ASK, NO]},
        {"a": [ASK, YES], "b": [ASK, NO], "label": "A"},
        {"conversation_a": [ASK, YES], "conversation_b": [ASK, NO], "winner": "model_a"},
        {"conversation": BOTH, "Overall": "A"},
    ],
)
def test_every_format_gives_the_same_pair_and_so_does_its_stored_line(tmp_path, record):
    (pair,) = read(tmp_path, record)
    assert (texts(pair), pair.label) == ((["Q?", "yes"], ["Q?", "no"]), 1)
    assert read(tmp_path, pair.record()) == [pair]


def test_mtdevals_votes_are_json_in_a_string_and_its_table_holds_raw_quotes(tmp_path):
    votes = [
        {"annotator": name, "evaluation": json.dumps({"Overall": vote})} for name, vote in (("x", "B"), ("y", "Fair"))
    ]
    assert read(tmp_path, {"conversation": BOTH, "evaluations": votes})[0].votes == {"x": 0, "y": 0.5}
    cell = '"role": "Human",\n"text": "Say "hi"."\n\n"role": "Assistant",\n"A": "a "b",\n\nc",\n"B": "d"'
    with (tmp_path / "pairs.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["dialog_id", "conversation", "Overall"], [4, cell, "Fair"]])
    (pair,) = read_pairs(str(tmp_path / "pairs.csv"))
    assert (texts(pair), pair.label) == ((['Say "hi".', 'a "b",\n\nc'], ['Say "hi".', "d"]), 0.5)


@pytest.mark.skipif(not SHARED.is_dir(), reason="MTDEval's samples are not beside the repository")
def test_mtdevals_own_samples():
    (voted,), (labelled,) = (read_pairs(str(SHARED / name)) for name in ("train_data3.json", "Daily-MTD-Pair.csv"))
    assert (sorted(voted.votes.values()), len(voted.a)) == ([0, 0, 0, 0, 0, 0.5], 6)
    assert (labelled.label, len(labelled.b), labelled.a[3].text.count('"')) == (0.5, 6, 4)


@pytest.mark.parametrize(
    ("record", "complaint"),
    [
        ({"chosen": "yes"}, "`rejected` is missing"),
        ({"a": [ASK], "b": [ASK], "votes": {"x": "maybe"}}, "`votes.x` is 'maybe'"),
        ({"conversation": BOTH, "evaluations": [{"evaluation": "{"}]}, "not valid JSON"),
        ({"chosen": "Human: Q? Assistant: yes", "rejected": "no"}, "no turn of the user"),
        ({"text": "?"}, "a pair needs"),
    ],
)
def test_a_bad_pair_is_named_with_its_line(tmp_path, record, complaint):
    with pytest.raises(InputError, match=f"pairs.jsonl, line 2.*{complaint}"):
        read(tmp_path, {"prompt": "Q?", "chosen": '[{"name": "Al"}]', "rejected": "b"}, record)


@pytest.mark.parametrize("seed", range(5))
def test_error_rates_are_recovered_with_a_liar_a_lopsided_judge_and_ties(seed):
    rng, on_a, on_b = np.random.default_rng(seed), [0.9, 0.75, 0.65, 0.95, 0.15], [0.9, 0.75, 0.65, 0.4, 0.15]
    truth = rng.random(6000) < 0.5
    says_a = (rng.random((6000, 5)) < np.where(truth[:, None], on_a, on_b)) == truth[:, None]
    cast = rng.random((6000, 5)) > 0.1
    votes = Votes("abcde", (says_a & cast).astype(float), (~says_a & cast).astype(float))
    fitted = Reliabilities.fit(votes, np.zeros(6000))
    assert [*fitted.on_a, *fitted.on_b] == pytest.approx([*on_a, *on_b], abs=0.04)
    assert ((fitted.evidence(votes) > 0) == truth).mean() > 1 - abs(votes.majority - truth).mean() + 0.1


def test_the_slopes_are_the_losss_and_certain_labels_give_bradley_terry():
    margins, evidence = np.array([0.3, -2.0, 5.0]), np.array([1.5, 0.0, -4.0])
    loss, slopes = loss_and_slopes(margins, evidence)
    assert slopes == pytest.approx(
        [(loss_and_slopes(margins + h, evidence)[0] - loss) / 1e-7 for h in np.eye(3) * 1e-7], abs=1e-6
    )
    expected = np.log1p(np.exp([-0.3, 2.0, 5.0])).mean()
    assert loss_and_slopes(margins, certain(np.array([1.0, 1.0, 0.0])))[0] == pytest.approx(expected, abs=1e-3)


def test_a_pair_without_votes_is_trained_on_its_label_and_one_with_votes_never_is(tmp_path):
    pair = {"prompt": "Q?", "a": "yes", "b": "no", "label": "a"}
    pairs = read(tmp_path, pair, pair | {"votes": {"x": "b"}}, pair | {"votes": {"x": "tie"}})
    preferences = Preferences.of(pairs, [], load_config(["held_out=0"], command="reward-model"))
    assert np.sign(preferences.evidence(None)).tolist() == [1, -1]


@pytest.mark.parametrize(("ties", "tied"), [("false", [0]), ("true", [0, 1, 1])])
def test_ties_are_trained_on_only_if_asked_and_a_pair_without_a_verdict_never(tmp_path, ties, tied):
    pair = {"prompt": "Q?", "a": "yes", "b": "no"}
    verdicts = [{"votes": {"x": "a", "y": "tie"}}, {"votes": {"x": "tie"}, "label": "a"}, {"label": "tie"}, {}]
    pairs = read(tmp_path, *(pair | verdict for verdict in verdicts))
    config = load_config(["held_out=0", f"ties={ties}"], command="reward-model")
    assert Preferences.of(pairs, [], config).tied.tolist() == tied
    with pytest.raises(InputError, match="none is left"):
        Preferences.of(pairs[1:], [], config)


def test_a_tie_is_half_a_win_for_each_side():
    margins = np.array([-3.0, 0.0, 0.5])
    wins, losses = (loss_and_slopes(margins, certain(np.full(3, label))) for label in (1.0, 0.0))
    loss, slopes = loss_and_slopes(margins, np.zeros(3), np.ones(3))
    assert (loss, *slopes) == pytest.approx(((wins[0] + losses[0]) / 2, *(wins[1] + losses[1]) / 2))


@pytest.mark.parametrize(("most", "tied"), [(100, 5), (7, 2), (5, 0)])
def test_ties_from_a_run_never_crowd_out_decided_pairs(most, tied):
    outcomes = [1, 0, 0, 0, 0, 0, None]
    specimens = [Specimen(Play(talk("Q?", str(at)), outcome=outcome), "one") for at, outcome in enumerate(outcomes)]
    labels = [pair.label for pair in pairs_among(specimens, 0, most, decided=True, ties=True)]
    assert (len(labels), labels.count(0.5), labels.count(None)) == (5 + tied, tied, 0)
