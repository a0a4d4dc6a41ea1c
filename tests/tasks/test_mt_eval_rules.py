import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.tasks.mt_eval.language import count_sentences, language_of
from sparring.tasks.mt_eval.rules import Label, Rule, read_rule
from sparring.tasks.records import read_records
from tests.shared_data import shared_file

OPTIONS = Rule("format:constrained_response", ("It is yes.", "It is no."))
BULGARIAN = Rule("language:response_language", "Bulgarian")
EMOJI = Rule("startend:start_emoji")
SENTENCES = Rule("length_constraints:number_sentences", 3)
ART = Label("art", ("art", "science", "food"))
KEPT_AND_BROKEN = [
    (Rule("startend:start_char", "o"), " Often.", "No."),
    (EMOJI, " \N{ROCKET} Up", "Up \N{ROCKET}"),
    (Rule("startend:end_phrase", "Any more?"), "Done. 'any more?'\n", "Any more? Bye."),
    (BULGARIAN, "Днес времето ще бъде слънчево и топло.", "It is warm and sunny today."),
    (Rule("format:json_format"), '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    (Rule("format:bullet_list", 2), "**Head**\n * a\n- b", "* a\n* b\n* c"),
    (Rule("format:bullet_list", 0), "* a\n* b", "**a**"),
    (SENTENCES, "Dr. Li paid 3.50. Was it a lot?", 'One. "Two!" Three'),
    (Rule("keywords:existence", ("city", "hat")), "A Hat in the CITY", "A hat"),
    (Rule("change_case:capital_letter"), "YES 1", "123"),
    (Rule("change_case:lowercase"), "yes 1", "Yes"),
    (Rule("punctuation:no_comma"), "a b", "a, b"),
    (Rule("combination:two_responses"), "a\n******\nb******", "a ****** a"),
    (Rule("combination:two_responses"), "******a******b", "a****** ******b"),
    (Rule("content:placeholder", 2), "[a] and [b]", "[a] and [b\n]"),
    (OPTIONS, "Well. It is no.", "it is no."),
    (ART, "Category: **Art**.", "Science"),
]


@pytest.mark.parametrize("official", [False, True])
@pytest.mark.parametrize(("check", "kept", "broken"), KEPT_AND_BROKEN)
def test_a_check_tells_kept_from_broken(check, kept, broken, official):
    assert check.passes(kept, official)
    assert not check.passes(broken, official)


@pytest.mark.parametrize("official", [False, True])
def test_the_rules_pass_as_many_texts_as_the_official_checkers(official):
    follow_ups = read_records(shared_file("mt-eval/follow-up_multi.jsonl"))
    texts = [turn["sys"] for record in follow_ups for turn in record.fields["conv"]]
    records = read_records(shared_file("mt-eval/recollection_multi_global-inst.jsonl"))
    rules = {int(record.text("id")): read_rule(record) for record in records}
    expected = {1: 3, 3: 0, 5: 0, 9: 10, 11: 2, 15: 0, 17: 0, 19: 0, 21: 7, 23: 0, 25: 0, 27: 21}
    assert (len(texts), len({rule.name for rule in rules.values()})) == (200, 14)
    assert {key: sum(rules[key].passes(text, official) for text in texts) for key in expected} == expected


@pytest.mark.parametrize(
    ("check", "reply", "official"),
    [
        (ART, "Earth science", True),
        (ART, "art, science, food", True),
        (OPTIONS, "It is yes. It is no.", True),
        (BULGARIAN, "12345", True),
        (Rule("punctuation:no_comma"), "", True),
        (SENTENCES, "", True),
        (SENTENCES, "1. Mix it.\n2. Bake it.", False),
        (EMOJI, "\U0001f1eb\U0001f1ee Finland", False),
    ],
)
def test_the_official_faults_are_mended_unless_asked_for(check, reply, official):
    assert check.passes(reply, official=True) is official
    assert check.passes(reply) is not official


def test_an_empty_reply_passes_nothing():
    assert not any(check.passes(reply) for check, *_ in KEPT_AND_BROKEN for reply in ("", " \n"))
    assert not EMOJI.passes("", official=True)


@pytest.mark.parametrize("piece", ["[", "\n", " ", "1"])
def test_a_reply_that_loops_passes_only_the_rules_that_forbid(piece):
    rules = [check for check, *_ in KEPT_AND_BROKEN if check is not BULGARIAN]
    passed = {rule for rule in rules if rule.passes(piece * 100_000 + "#")}
    assert passed == {SENTENCES, Rule("punctuation:no_comma")}


def test_a_doubtful_text_always_gets_one_language():
    assert len({language_of("a la") for _ in range(10)}) == 1


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["It rains.", "Why?", "Mr. J. Doe left!", '"Pi is 3.14."', "Wait... for me."])))
def test_sentences_add_up(sentences):
    assert count_sentences(" ".join(sentences)) == len(sentences)
