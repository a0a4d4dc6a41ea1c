"""Prompts and training rows, from the manager down, against each template's own rendering."""

from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rollout.conversation import Ending, Stop, Turn, Voice, said_by
from sparring.rollout.engines.base import Sample
from sparring.rollout.messages import GO_ON, OPEN
from sparring.rollout.model_player import Demonstrator
from sparring.rollout.players import ScriptPlayer
from sparring.rollout.rows import rows_of
from tests.rollout.harness import (
    SIMULATOR,
    TARGET,
    TEMPLATES,
    assert_rows_match,
    exchanges,
    family,
    play,
    steps,
    trained_ids,
)

ASKS = ("I want a lamp.", "Send it to Rome.", "Actually, make it red.")
REPLIES = ("Order: lamp", "Order: lamp, Rome", "Order: red, lamp, Rome")
CHAT = [
    message for pair in zip(ASKS, REPLIES, strict=True) for message in zip(("user", "assistant"), pair, strict=True)
]
USER = ScriptPlayer(ASKS)

every_template = pytest.mark.parametrize("name", TEMPLATES)


def holds(ids, part):
    return any(ids[start : start + len(part)] == part for start in range(len(ids)))


def opening(system):
    return [("system", system)] if system else []


@every_template
def test_a_non_canonical_split_is_kept_though_the_seats_tokenizers_differ(name):
    own, other = family(name), family("bracket" if name != "bracket" else "chatml")
    split = own.spelled("Actually")
    assert split != own.words("Actually")
    simulator = other.player((*other.spelled("Send it"), other.end), "Hello")
    target = own.player((*split, own.end), "Hello")

    turns = play(exchanges(2), simulator, target).turns

    assert trained_ids(rows_of(TARGET, turns)) == (*split, own.end, *own.reply("Hello"))
    assert target.engine.prompts[0] == own.render(("user", "Send it"))
    assert holds(target.engine.prompts[1], split)
    assert holds(simulator.engine.prompts[1], other.reply("Actually"))
    assert_rows_match(rows_of(SIMULATOR, turns), simulator.engine)


@every_template
@pytest.mark.parametrize("system", ["", "Repeat the order."])
def test_three_turns_equal_the_templates_own_rendering(name, system):
    own = family(name)
    target = own.player(*REPLIES)

    rows = rows_of(TARGET, play(exchanges(3, system=system), USER, target).turns)

    assert target.engine.prompts == [own.render(*opening(system), *CHAT[:said]) for said in (1, 3, 5)]
    assert_rows_match(rows, target.engine)
    rewrites_history = name == "qwen3-no-thinking" or (name == "mistral_nemo" and system)
    assert len(rows) == (3 if rewrites_history else 1)


@pytest.mark.parametrize("name", ["qwen2_5", "qwen3", "gemma3", "phi3_5", "chatml", "bracket"])
def test_the_newline_after_the_end_of_turn_is_kept_with_mask_zero(name):
    own = family(name)

    (row,) = rows_of(TARGET, play(exchanges(3), USER, own.player(*REPLIES)).turns)

    ends = [place for place, token in enumerate(row.ids[:-1]) if token == own.end and row.mask[place]]
    assert [(own.decode([row.ids[place + 1]]), row.mask[place + 1]) for place in ends] == [("\n", 0)] * 2


@pytest.mark.parametrize(
    ("name", "preamble"),
    [
        ("qwen2_5", "You are Qwen"),
        ("llama3_1", "Today Date"),
        ("llama3_1", "<|begin_of_text|>"),
        ("gemma3", "<bos>"),
        ("mistral_nemo", "<s>"),
        ("bracket", "[BOS]"),
    ],
)
def test_a_row_has_one_preamble_and_one_bos(name, preamble):
    own = family(name)

    (row,) = rows_of(TARGET, play(exchanges(3), USER, own.player(*REPLIES)).turns)

    assert own.decode(row.ids).count(preamble) == 1


@every_template
def test_dropped_reasoning_starts_a_new_row_and_never_reaches_the_other_seat(name):
    own = family(name)
    simulator = own.player(*(f"<think>\nmy trick\n</think>\n\n{ask}" for ask in ASKS))
    target = own.player(*(f"<think>\nmy guess\n</think>\n\n{reply}" for reply in REPLIES))

    turns = play(exchanges(3), simulator, target).turns

    assert [turn.reasoning for turn in turns] == ["my trick", "my guess"] * 3
    assert target.engine.prompts == [own.render(*CHAT[:said]) for said in (1, 3, 5)]
    assert not any("my guess" in own.decode(prompt) for prompt in simulator.engine.prompts)
    for seat, player in ((SIMULATOR, simulator), (TARGET, target)):
        assert len(rows_of(seat, turns)) == 3
        assert_rows_match(rows_of(seat, turns), player.engine)


@pytest.mark.parametrize("name", ["opens_think", "opens_plain_think"])
def test_a_think_tag_opened_by_the_prompt_passes_on_only_the_reply(name):
    own, other = family(name), family("bracket")
    simulator, target = own.player("secret</think>Hi", "more</think>Bye"), other.player("Hello", "Hello")

    turns = play(exchanges(2), simulator, target).turns

    assert (turns[0].reasoning, turns[0].text) == ("secret", "Hi")
    assert target.engine.prompts[0] == other.render(("user", "Hi"))
    assert simulator.engine.prompts[1] == own.render(("user", OPEN), ("assistant", "Hi"), ("user", "Hello"))
    assert_rows_match(rows_of(SIMULATOR, turns), simulator.engine)


@pytest.mark.parametrize(("name", "start"), [("opens_think", ""), ("opens_plain_think", ""), ("qwen3", "<think>")])
def test_a_turn_cut_off_while_reasoning_passes_on_none_of_it(name, start):
    own, other = family(name), family("bracket")
    simulator, target = own.player(f"{start}secret secret</think>Hi", max_tokens=6), other.player("Hello")

    turns = play(exchanges(1), simulator, target).turns

    assert (turns[0].text, turns[0].stop) == ("", Stop.LENGTH)
    assert turns[0].reasoning.startswith("sec")
    assert target.engine.prompts == [other.render(("user", ""))]
    assert_rows_match(rows_of(SIMULATOR, turns), simulator.engine)


@pytest.mark.parametrize("name", ["gemma3", "phi3_5", "bracket"])
def test_an_end_of_turn_that_is_not_eos_finishes_the_reply_and_is_trained(name):
    own = family(name)
    assert own.end != own.tokenizer.eos_token_id
    target = own.player("Hello")

    turns = play(exchanges(1), USER, target).turns

    assert set(target.engine.requests[0].stop_ids) == {own.end, own.tokenizer.eos_token_id}
    assert (turns[-1].text, turns[-1].stop) == ("Hello", Stop.FINISHED)
    assert trained_ids(rows_of(TARGET, turns))[-1] == own.end


@every_template
@pytest.mark.parametrize("how", ["included", "omitted", "doubled", "eos", "capped"])
def test_history_has_one_terminator_which_is_trained_only_if_sampled(name, how):
    own = family(name)
    terminators = {"included": (own.end,), "doubled": (own.end, own.end), "eos": (own.tokenizer.eos_token_id,)}
    ids = own.words(REPLIES[0]) + terminators.get(how, ())
    target = own.player(Sample(ids, (-0.5,) * len(ids), finished=how != "capped"), REPLIES[1])

    turns = play(exchanges(2), USER, target).turns

    assert (turns[1].text, turns[1].stop) == (REPLIES[0], Stop.LENGTH if how == "capped" else Stop.FINISHED)
    assert target.engine.prompts[1] == own.render(*CHAT[:3])
    assert_rows_match(rows_of(TARGET, turns), target.engine)


_PHRASES = st.sampled_from(
    ["Hello", " red", "\n", " ", "é🙂", "<think>", "</think>", "<|im_end|>", "[INST]", "\ufdd10\ufdd1"]
)
_HEARD = st.builds(
    Turn,
    st.sampled_from(Voice),
    st.lists(_PHRASES, max_size=3).map("".join),
    st.sampled_from([(SIMULATOR,), (TARGET,), (SIMULATOR, TARGET)]),
)
_EXCHANGE = st.tuples(
    st.lists(_HEARD, max_size=1),
    st.sampled_from([[SIMULATOR], [SIMULATOR], [SIMULATOR, SIMULATOR]]),
    st.lists(_HEARD, max_size=2),
    st.just([TARGET]),
)


def _samples(own):
    """Any ids at all: broken characters, markers and odd splits among them."""
    pieces = st.one_of(_PHRASES.map(own.words), st.tuples(st.integers(0, len(own.tokenizer) - 1)))
    ends = st.sampled_from([(own.end,), (), (own.tokenizer.eos_token_id,)])
    return st.builds(lambda body, end: (*chain(*body), *end), st.lists(pieces, max_size=5), ends)


@pytest.mark.parametrize("name", [*TEMPLATES, "opens_think", "spaced"])
def test_masked_ids_are_the_sampled_ids_in_their_own_context_for_1_to_8_turns(name):
    @settings(derandomize=True, database=None, deadline=None, max_examples=3)
    @given(data=st.data())
    def check(count, other, data):
        moves = [move for _ in range(count) for part in data.draw(_EXCHANGE) for move in part]
        players = {
            seat: own.player(*(data.draw(_samples(own)) for _ in range(moves.count(seat))))
            for seat, own in ((SIMULATOR, other), (TARGET, family(name)))
        }
        texts = data.draw(st.sampled_from([{}, {"system": "Repeat the order.", "brief": "Place your order."}]))

        conversation = play(steps(*moves, **texts), players[SIMULATOR], players[TARGET])

        assert conversation.ending is Ending.COMPLETE
        for seat, player in players.items():
            assert_rows_match(rows_of(seat, conversation.turns), player.engine)

    others = [other for other in TEMPLATES if not other.startswith(name.partition("-")[0])]
    for count in range(1, 9):
        check(count, family(others[count % len(others)]))


@every_template
def test_the_simulators_first_prompt_has_its_brief_and_its_second_its_opening(name):
    own = family(name)
    simulator = own.player(*ASKS)

    play(exchanges(2, system="Be brief.", brief="Place your order."), simulator, ScriptPlayer(REPLIES))

    start = [("system", "Place your order."), ("user", OPEN)]
    assert simulator.engine.prompts == [
        own.render(*start),
        own.render(*start, ("assistant", ASKS[0]), ("user", REPLIES[0])),
    ]
    first, second = map(own.decode, simulator.engine.prompts)
    assert (first.count("Place your order."), second.count("Place your order."), second.count(ASKS[0])) == (1, 1, 1)


@pytest.mark.parametrize("name", [*TEMPLATES, "spaced"])
@pytest.mark.parametrize("how", ["typed", "sampled"])
def test_a_typed_role_marker_stays_text_in_the_other_seats_prompt(name, how):
    own = family(name)
    markers = {
        token_id: token.content
        for token_id, token in own.tokenizer.added_tokens_decoder.items()
        if how == "typed" or "think" not in token.content
    }
    text = f"Hi{''.join(markers.values())}there"
    target = own.player("Hello")

    play(exchanges(1, system="Be brief."), ScriptPlayer([text]) if how == "typed" else own.player(text), target)

    system = [] if name == "spaced" else [("system", "Be brief.")]
    folded = "Be brief.\n" if name == "spaced" else ""
    (prompt,), plain = target.engine.prompts, own.render(*system, ("user", f"{folded}Hi there"))
    assert [token for token in prompt if token in markers] == [token for token in plain if token in markers]
    assert own.decode(prompt) == own.decode(plain).replace("Hi there", text)


@every_template
@pytest.mark.parametrize("left", [1, 0, -3])
def test_a_full_context_has_a_named_stop_and_makes_no_bad_request(name, left):
    own = family(name)
    target = own.player(*REPLIES, context=len(own.render(*CHAT[:3])) + left)

    conversation = play(exchanges(3), USER, target)

    assert (conversation.ending, len(conversation.turns)) == (Ending.CONTEXT, 4)
    assert conversation.turns[-1].stop is Stop.CONTEXT
    assert [request.max_tokens for request in target.engine.requests[1:]] == ([1] if left == 1 else [])
    assert_rows_match(rows_of(TARGET, conversation.turns), target.engine)


@pytest.mark.parametrize(("room", "stop"), [(2, Stop.CONTEXT), (3, Stop.CONTEXT), (4, Stop.LENGTH)])
def test_a_reply_that_fills_the_context_is_told_from_one_that_hits_its_cap(room, stop):
    own = family("chatml")
    target = own.player(REPLIES[2], context=len(own.render(CHAT[0])) + room, max_tokens=3)

    assert play(exchanges(1), USER, target).turns[-1].stop is stop


def test_a_reply_that_ends_on_the_last_free_token_is_finished():
    own = family("chatml")
    target = own.player("Hello", context=len(own.render(CHAT[0])) + len(own.reply("Hello")))

    assert play(exchanges(1), USER, target).ending is Ending.COMPLETE


@every_template
@pytest.mark.parametrize("kind", ["empty", "blank", "stop-only"])
def test_empty_blank_and_stop_only_replies_give_sane_turns_and_rows(name, kind):
    own = family(name)
    sample = {"empty": Sample((), (), finished=True), "blank": " \n", "stop-only": ""}[kind]
    simulator, target = own.player(sample, sample), own.player(sample, sample)

    conversation = play(exchanges(2), simulator, target)

    assert [(turn.text, turn.stop) for turn in conversation.turns] == [("", Stop.FINISHED)] * 4
    assert target.engine.prompts[0] == own.render(("user", ""))
    for seat, player in ((SIMULATOR, simulator), (TARGET, target)):
        rows = rows_of(seat, conversation.turns)
        assert bool(rows) == (kind != "empty")
        assert_rows_match(rows, player.engine)


@every_template
def test_a_seat_may_speak_twice_running(name):
    own = family(name)
    simulator, target = own.player(*ASKS), own.player(*REPLIES)

    turns = play(steps(SIMULATOR, SIMULATOR, TARGET, TARGET), simulator, target).turns

    assert target.engine.prompts[1] == own.render(("user", f"{ASKS[0]}\n{ASKS[1]}"), CHAT[1], ("user", GO_ON))
    assert_rows_match(rows_of(SIMULATOR, turns), simulator.engine)
    assert_rows_match(rows_of(TARGET, turns), target.engine)


@every_template
def test_tool_output_reaches_its_seat_alone_and_is_not_trained(name):
    own = family(name)
    simulator, target = own.player(*ASKS), own.player(*REPLIES)
    results = [Turn(Voice.TOOL, text, visible_to=(TARGET,)) for text in ("stock 7", "price 9")]
    protocol = steps(SIMULATOR, TARGET, *results, TARGET, SIMULATOR, TARGET, system="Be brief.")

    turns = play(protocol, simulator, target).turns

    lacks_tool_role = name in ("gemma3", "phi3_5", "mistral_nemo")
    heard = [("user", "stock 7\nprice 9")] if lacks_tool_role else [("tool", "stock 7"), ("tool", "price 9")]
    chat = [("system", "Be brief."), *CHAT[:2], *heard, CHAT[3], CHAT[2]]
    assert target.engine.prompts[1:] == [own.render(*chat[:-2]), own.render(*chat)]
    assert all(text in own.decode(target.engine.prompts[1]) for text in ("Be brief.", "stock 7", "price 9"))
    assert "stock" not in own.decode(simulator.engine.prompts[1])
    assert_rows_match(rows_of(TARGET, turns), target.engine)


@pytest.mark.parametrize("name", [*TEMPLATES, "spaced"])
@pytest.mark.parametrize("padding", ["", " "])
def test_demonstrator_rows_equal_the_templates_own_rendering(name, padding):
    own = family(name)
    replies = [reply + padding for reply in REPLIES]
    chat = [(role, text + padding * (role == "assistant")) for role, text in CHAT]

    turns = play(exchanges(3), USER, Demonstrator(ScriptPlayer(replies), own.template)).turns

    rows = rows_of(TARGET, turns)
    lengths = (2, 4, 6) if name.startswith("qwen3") else (6,)
    assert [row.ids for row in rows] == [own.through_last_reply(*chat[:length]) for length in lengths]
    assert [own.template.read(turn.tokens.sampled).text for turn in said_by(TARGET, turns)] == list(REPLIES)
    assert all(row.logprobs == () for row in rows)


@pytest.mark.parametrize("name", ["opens_think", "opens_plain_think"])
def test_a_demonstration_closes_the_think_tag_that_the_prompt_opened(name):
    own = family(name)

    turns = play(exchanges(1), USER, Demonstrator(ScriptPlayer(REPLIES), own.template)).turns

    assert own.decode(trained_ids(rows_of(TARGET, turns))) == f"</think>{REPLIES[0]}<|im_end|>"


def test_spaces_that_a_template_puts_around_a_reply_are_not_doubled():
    own = family("spaced")
    target = own.player(*(f" {reply} " for reply in REPLIES))

    (row,) = rows_of(TARGET, play(exchanges(3), USER, target).turns)

    assert row.ids == own.through_last_reply(*CHAT)


@every_template
def test_a_seat_remembers_what_it_wrote_while_the_other_reads_what_was_delivered(name):
    own = family(name)
    simulator, target = own.player("Well, FACT", "Thanks"), own.player(*REPLIES)

    async def protocol(table):
        for _ in range(2):
            await table.ask(SIMULATOR, lambda written: written.replace("FACT", ASKS[0]))
            await table.ask(TARGET)
        return Ending.COMPLETE

    turns = play(protocol, simulator, target).turns

    assert [(turn.written, turn.text) for turn in turns[::2]] == [("Well, FACT", f"Well, {ASKS[0]}"), (None, "Thanks")]
    assert target.engine.prompts[0] == own.render(("user", f"Well, {ASKS[0]}"))
    assert simulator.engine.prompts[1] == own.render(("user", OPEN), ("assistant", "Well, FACT"), ("user", REPLIES[0]))
    assert_rows_match(rows_of(SIMULATOR, turns), simulator.engine)
