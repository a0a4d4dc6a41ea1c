"""A prompt that is carried on from the last one, against one that is built afresh."""

from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rollout.conversation import Turn, Voice
from sparring.rollout.prompts import next_prompt, only_appends
from sparring.rollout.template import ChatTemplate
from tests.rollout.harness import SIMULATOR, TARGET, TEMPLATES, exchanges, family, play
from tests.tiny import CHATML, tiny_tokenizer

PIECES = ["lamp", " ", "\n", "0", "é", "<|im_end|>", "<think>", "</think>", "<tool_response>", "[INST]", "."]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
MOVES = [SIMULATOR, SIMULATOR, TARGET, TARGET, TARGET, Voice.NOTE, Voice.TOOL, Voice.SYSTEM, "gold", "cut", "withdrawn"]


@pytest.mark.parametrize("name", [*TEMPLATES, "opens_think", "spaced"])
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(MOVES), TEXTS), max_size=14))
def test_carrying_a_prompt_on_changes_no_id(name, moves):
    template, turns, last = family(name).template, [], None
    for move, text in moves:
        if move not in (TARGET, "cut", "withdrawn"):
            turns.append(Turn(TARGET if move == "gold" else move, text))
            continue
        last = next_prompt(template, TARGET, turns, last)
        assert last == next_prompt(template, TARGET, turns)
        sampled = family(name).words(text) if move == "cut" else family(name).reply(text)
        if move != "withdrawn":
            turns.append(Turn(TARGET, template.read(sampled).text, tokens=last.answered(sampled)))


def test_a_template_that_numbers_its_turns_is_rendered_in_full():
    numbered = CHATML.replace("{{ message.role }}", "{{ message.role }} {{ loop.index }}")
    assert only_appends(family("chatml").template)
    assert not only_appends(ChatTemplate(tiny_tokenizer(numbered)))


def test_a_conversation_is_rendered_in_full_only_for_each_seats_first_turn():
    own = family("chatml")
    only_appends(own.template)
    with patch.object(own.template, "prompt", wraps=own.template.prompt) as whole:
        played = play(exchanges(6), own.player(*["More."] * 6), own.player(*["Yes."] * 6))
    assert (len(played.turns), whole.call_count) == (12, 2)
