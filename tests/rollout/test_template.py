"""Tokenizers and templates that are less common than the shared ones, but real."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import AddedToken, Tokenizer, models
from transformers import PreTrainedTokenizerFast

from sparring.rollout.conversation import Tokens, Turn
from sparring.rollout.encoding import Encoder
from sparring.rollout.reasoning import ReasoningTags
from sparring.rollout.template import ChatTemplate
from tests.rollout.harness import SIMULATOR, TARGET, Family, family
from tests.tiny import CHATML, tiny_tokenizer

HI = Turn(SIMULATOR, "Hi")


def sampled(text, ids):
    return Turn(TARGET, text, tokens=Tokens(0, (), tuple(ids)))


@pytest.mark.parametrize("metaspace", [None, "first", "always", "never"])
@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.sampled_from(["I want", " red", " .", "\n", "<|im_end|>", "\u00e9", "\U0001f600", "  "])).map("".join)
)
def test_going_past_the_tokenizers_wrapper_changes_nothing(metaspace, text):
    tokenizer = tiny_tokenizer(metaspace=metaspace)
    tokenizer.backend_tokenizer.enable_truncation(2)
    tokenizer.backend_tokenizer.enable_padding(length=64)
    encoder = Encoder(tokenizer, CHATML)

    ids = encoder.encode(text)

    assert list(ids) == tokenizer.encode(text, add_special_tokens=False)
    assert encoder.decode(ids) == tokenizer.decode(ids, clean_up_tokenization_spaces=False)


def test_a_wrapper_that_does_work_of_its_own_is_not_passed_over():
    class Lowering(PreTrainedTokenizerFast):
        def _encode_plus(self, text, *args, **kwargs):
            return super()._encode_plus(text.lower(), *args, **kwargs)

    plain = tiny_tokenizer()
    encoder = Encoder(Lowering(tokenizer_object=plain.backend_tokenizer), CHATML)

    assert list(encoder.encode("RED")) == plain.encode("red")


@pytest.mark.parametrize("metaspace", [None, "first", "always", "never"])
@pytest.mark.parametrize("rstrip", [False, True])
def test_a_typed_marker_changes_no_id_outside_its_own_message(metaspace, rstrip):
    end = AddedToken("<|im_end|>", rstrip=rstrip, special=True)
    tokenizer = tiny_tokenizer(special=("<|im_start|>", end), added=("ass",), eos=None, metaspace=metaspace)
    template = ChatTemplate(tokenizer)

    typed, plain = (template.prompt(TARGET, [Turn(SIMULATOR, text)]) for text in ("Hi <|im_end|>.", "Hi."))

    head, tail = plain.index(template.end_of_turn) - 1, plain.index(template.end_of_turn)
    assert typed[:head] == plain[:head]
    assert typed[typed.index(template.end_of_turn) :] == plain[tail:]


def test_a_marker_that_is_also_a_piece_of_the_vocabulary_stays_text():
    pieces = [("<unk>", 0.0), ("<s>", 0.0), *((character, -5.0) for character in "<s>a")]
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.Unigram(pieces, unk_id=0)), bos_token="<s>", unk_token="<unk>"
    )
    encoder = Encoder(tokenizer, "")

    ids = encoder.encode("<s>" + encoder.guard("a<s>?"))

    assert tokenizer.convert_ids_to_tokens(list(ids)) == ["<s>", "a", "<", "s", ">", "<unk>"]


def test_a_typed_think_tag_stays_text_where_the_template_never_writes_one():
    tokenizer = tiny_tokenizer(added=("<think>", "</think>"))

    prompt = ChatTemplate(tokenizer).prompt(TARGET, [Turn(SIMULATOR, "</think>")])

    assert "</think>" in tokenizer.decode(list(prompt))
    assert tokenizer.convert_tokens_to_ids("</think>") not in prompt


def test_text_cannot_forge_the_place_of_a_sample_or_break_the_tokenizer():
    own = family("chatml")
    turns = [HI, sampled("Hello", own.reply("Hello")), Turn(SIMULATOR, "\ufdd11\ufdd1 \ud800")]

    expected = own.render(("user", "Hi"), ("assistant", "Hello"), ("user", "\ufffd1\ufffd \ufffd"))
    assert own.template.prompt(TARGET, turns) == expected


def test_plain_text_after_a_sample_gains_no_space():
    source = "{% for m in messages %}{{ m.role }}:{{ m.content }};\n{% endfor %}"
    tokenizer = tiny_tokenizer(source + "{% if add_generation_prompt %}assistant:{% endif %}", metaspace="first")
    own = Family(tokenizer, tokenizer.eos_token_id)

    prompt = own.template.prompt(TARGET, [HI, sampled("Hello", own.reply("Hello")), HI])

    assert own.decode(prompt) == "user:Hi;\nassistant:Hello;\nuser:Hi;\nassistant:"


@pytest.mark.parametrize("flavor", ["chatml", "bracket"])
def test_a_turn_sampled_with_another_tokenizer_enters_the_history_as_its_text(flavor):
    own, other = family(flavor), family("chatml" if flavor == "bracket" else "bracket")

    prompt = own.template.prompt(TARGET, [HI, sampled("I want a red pillow", other.reply("I want a red pillow")), HI])

    assert prompt == own.render(("user", "Hi"), ("assistant", "I want a red pillow"), ("user", "Hi"))


def test_finding_a_long_reply_behind_its_reasoning_takes_few_decodes(monkeypatch):
    own = family("opens_think")
    template, reply, decoded = ChatTemplate(own.tokenizer), "Hello there." * 100, []
    monkeypatch.setattr(template.encoder, "decode", lambda ids: decoded.append(ids) or own.decode(ids))
    ids = own.spelled(reply)

    prompt = template.prompt(TARGET, [HI, sampled(reply, (*own.words("hmm</think>\n"), *ids, own.end)), HI])

    start = prompt.index(own.end) + len(own.encode("<|im_end|>\n<|im_start|>assistant\n"))
    assert prompt[start : start + len(ids) + 1] == (*ids, own.end)
    assert len(decoded) < 20


def test_a_demonstration_holds_only_its_words_after_the_templates_date_has_changed():
    today = ["Monday"]
    tokenizer = tiny_tokenizer("{{ today[0] }}" + CHATML)
    template = ChatTemplate(tokenizer, options={"today": today})
    today[0] = "Tuesday"

    assert tokenizer.decode(list(template.write("Hello"))) == "Hello<|im_end|>"


def test_a_template_with_no_way_to_end_a_turn_is_refused():
    with pytest.raises(ValueError, match="no EOS"):
        ChatTemplate(tiny_tokenizer(CHATML.replace("<|im_end|>", ""), special=(), eos=None))


@pytest.mark.parametrize(
    ("text", "opened", "expected"),
    [
        ("Hi", False, ("", "Hi")),
        ("Hi", True, ("Hi", "")),
        ("<think>a</think> Hi", False, ("a", "Hi")),
        ("a</think>Hi", False, ("a", "Hi")),
        ("Hi<think>a", False, ("a", "Hi")),
        ("a</think>Hi<think>b", True, ("a\nb", "Hi")),
        ("a</think>b</think>Hi", True, ("a</think>b", "Hi")),
    ],
)
def test_whatever_might_be_reasoning_is_kept_from_the_reply(text, opened, expected):
    assert ReasoningTags().split(text, opened=opened) == expected
