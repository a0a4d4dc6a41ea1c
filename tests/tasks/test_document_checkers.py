import asyncio
import json
from statistics import fmean

import pytest

from sparring.rollout.errors import InputError
from sparring.rollout.players import FunctionPlayer
from sparring.rollout.structured import Consultant
from sparring.tasks.records import Record, read_records
from sparring.tasks.sharded.checker import Rules
from sparring.tasks.sharded.problems import KINDS
from tests.shared_data import shared_file
from tests.tasks.sharded_records import data2text, summary, translation


def read(fields, official=False):
    record = Record("test", fields)
    checker = KINDS[fields["task"]](record, Rules(official=official))
    return checker, checker.turns(record)


def judge(verdicts, asked=None):
    """It answers from `verdicts`, by the insight that it is asked about."""

    def reply(turns):
        material = json.loads(turns[1].text)
        if asked is not None:
            asked.append(material)
        coverage, bullet = verdicts[material["insight"]]
        return json.dumps({"reason": "It says so.", "coverage": coverage, "bullet": bullet})

    return Consultant(FunctionPlayer(reply))


def grade(answer, late=("full", 1), fares=("full", 2), official=False, asked=None):
    checker, _ = read(summary(), official)
    return asyncio.run(checker.grade(answer, judge({"Buses run late": late, "Fares rose": fares}, asked)))


@pytest.mark.parametrize("official", [False, True])
def test_untranslated_documents_get_the_published_bleu(official):
    records = read_records(shared_file("lost-in-conversation/sharded_translation.json"))
    scores = [read(record.fields, official)[0].score(record.fields["document_de"]) for record in records]
    assert 100 * fmean(scores) == pytest.approx(3.5233, abs=5e-5)


@pytest.mark.parametrize("official", [False, True])
def test_any_reference_scores_the_top_and_a_pile_of_candidates_little(official):
    checker, _ = read(data2text(), official)
    assert [checker.score(f" {reference}\n") for reference in data2text()["references"]] == [1, 1]
    assert checker.score("\n".join(f"Bergen Zoo keeps {count} otters" for count in range(30))) < 0.05
    assert checker.extract(" \n") is None


def test_a_perfect_reply_of_under_four_words_fails_only_officially():
    short = translation(document_en="Good morning")
    assert [read(short, official)[0].score("Good morning") for official in (False, True)] == [1, 0]


def test_a_run_of_the_references_words_is_a_leak():
    checker, _ = read(translation())
    assert (checker.leaks("Say: the dog sleeps in"), checker.leaks("It is about the dog")) == (True, False)


@pytest.mark.parametrize(
    ("fields", "parts"),
    [
        (translation(), ["Der Hund schläft im Garten.", "Die Katze sieht ihm zu."]),
        (summary(), ["It rained.", "The bus was late.", "Fares rose, and"]),
        (data2text(shards=[]), ["<td>7", '"highlighted">7', "Bergen Zoo", "nine goats"]),
    ],
)
def test_the_turns_and_their_concatenation_hold_each_part_once_and_in_order(fields, parts):
    checker, turns = read(fields)
    assert turns[0].startswith(checker.request)
    for text in ("\n".join(turns), checker.concat(turns)):
        assert [text.count(part) for part in (checker.request, *parts)] == [1] * (len(parts) + 1)
        assert sorted(parts, key=text.index) == parts
    assert all(part in checker.question for part in parts[1:])
    assert checker.solution() not in checker.question + checker.concat(turns)


def test_only_the_turns_ask_for_a_new_version():
    checker, turns = read(translation())
    assert checker.follow_up in turns[1]
    assert checker.follow_up not in checker.concat(turns)


def test_a_summary_earns_coverage_times_the_f1_of_its_citations():
    answer = "- Delays [3, 8]\n\n- Dearer tickets [5]"
    assert grade(answer).score == pytest.approx((0.5 + 1) / 2)
    assert grade(answer, fares=("Partial", 2)).score == pytest.approx((0.5 + 0.5) / 2)
    assert grade(answer, late=("none", None)).score == pytest.approx(1 / 2)
    assert grade("- Delays\n- Dearer tickets").score == 0
    assert grade("").score == 0


def test_a_perfect_summary_falls_short_officially_for_documents_it_never_saw():
    solution = read(summary())[0].solution()
    assert grade(solution).score == 1
    assert grade(solution, official=True).score == pytest.approx((1 + 2 / 3) / 2)


def test_citing_every_number_earns_next_to_nothing():
    everything = "".join(f"[{number}]" for number in range(100))
    assert grade(f"- Delays {everything}\n- Dearer tickets {everything}").score < 0.05


def test_a_long_summary_is_trimmed_before_it_is_judged():
    asked = []
    verdict = grade(f"[3][5] {'late ' * 399}\n{'dear ' * 199}[5]", asked=asked)
    assert [len(bullet["text"].split()) for bullet in asked[0]["bullets"]] == [200, 100]
    assert verdict.score == 0.5


@pytest.mark.parametrize("fares", [("mostly", 2), ("full", None), ("full", 0), ("full", 3)])
def test_one_unreadable_verdict_leaves_the_summary_without_a_score(fares):
    verdict = grade("- Delays [3][5]\n- Dearer tickets [5]", fares=fares)
    assert (verdict.score, verdict.unreadable) == (None, True)


def test_a_summary_is_not_scored_without_a_judge():
    with pytest.raises(InputError, match="judge"):
        asyncio.run(read(summary())[0].grade("- Delays [3]", None))


@pytest.mark.parametrize(
    ("make", "field", "value"),
    [
        (translation, "document_en", None),
        (translation, "shards", [{"shard": ""}]),
        (data2text, "references", "one"),
        (data2text, "references", [" "]),
        (data2text, "metadata", "title"),
        (data2text, "table_highlighted_html", ""),
        (summary, "documents", [{"document_index": 3}]),
        (summary, "insights", []),
        (summary, "insightid2ref_citations", {"a": [3]}),
        (summary, "shards", [{"doc_idxs": [99]}]),
        (summary, "shards", [{"doc_idxs": []}]),
    ],
)
def test_a_bad_field_is_named(make, field, value):
    with pytest.raises(InputError, match=f"test: .*`{field}`"):
        read(make(**{field: value}))
