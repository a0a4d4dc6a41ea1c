import asyncio
import os
import socket
import subprocess
import sys
import threading
import traceback
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rollout.conversation import Seat, Stop, Turn, Usage, Voice
from sparring.rollout.endpoint import EndpointPlayer, address, public_url, transport
from sparring.rollout.endpoint.response import read_turn
from sparring.rollout.errors import EngineError, InputError, RunError
from sparring.rollout.manager import Match, RolloutManager, one_message
from sparring.rollout.players import Cue
from sparring.rollout.reasoning import ReasoningTags
from tests.endpoint_server import DROP, Raw, completion, error, serve

KEY = "sk-test/0123456789abcdef"
TURNS = (
    Turn(Voice.SYSTEM, "Be brief."),
    Turn(Seat.SIMULATOR, "one"),
    Turn(Seat.TARGET, "two", reasoning="private"),
    Turn(Seat.SIMULATOR, "three"),
)
FORM = {"type": "object", "properties": {"score": {"type": "integer"}}}
CUE = Cue(Seat.TARGET, TURNS, "talk", 2**40 + 5)
FORM_CUE = Cue(Seat.TARGET, TURNS, "talk", 0, FORM)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(transport, "FIRST_WAIT", 0.0001)


def player_at(url, **options):
    return EndpointPlayer("model", url, **{"max_tokens": 100, "temperature": 0.5} | options)


def using(url, use, **options):
    async def session():
        async with player_at(url, **options) as player:
            return await use(player)

    return asyncio.run(session())


def speak_all(url, cues, **options):
    """A turn or an error for each cue."""
    return using(url, lambda player: asyncio.gather(*map(player.speak, cues), return_exceptions=True), **options)


def in_order(*responses):
    """The last one repeats."""
    left = list(responses)
    return lambda body: left.pop(0) if len(left) > 1 else left[0]


def outcome(*responses, cue=CUE, **options):
    with serve(in_order(*responses)) as server:
        return speak_all(server.url, [cue], **options)[0], server.requests


# Requests and replies


def test_a_cue_becomes_a_request_and_the_response_a_turn():
    turn, (request,) = outcome("four words in all")
    assert turn == Turn(Seat.TARGET, "four words in all", player="model", usage=Usage(5, 4))
    said = [("system", "Be brief."), ("user", "one"), ("assistant", "two"), ("user", "three")]
    messages = [{"role": role, "content": content} for role, content in said]
    sampling = {"max_tokens": 100, "temperature": 0.5, "top_p": 1.0, "seed": 5}
    assert request == {"model": "model", "messages": messages, **sampling}


def test_body_adds_overrides_and_removes_fields():
    body = {"top_k": 5, "temperature": 0.1, "seed": None, "max_completion_tokens": 9, "kwargs": {"think": False}}
    _, (request,) = outcome("hi", body=body)
    del request["messages"], body["seed"]
    assert request == {"model": "model", "top_p": 1.0, **body}


PARTS = [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "text", "text": "a"}, "b"]


@pytest.mark.parametrize(
    ("response", "text", "reasoning", "stop"),
    [
        (completion(None), "", "", Stop.FINISHED),
        (completion(PARTS), "ab", "hm", Stop.FINISHED),
        (completion("a", reasoning_content="hm", reasoning="hm"), "a", "hm", Stop.FINISHED),
        (completion(None, "length", reasoning="hm"), "", "hm", Stop.LENGTH),
        (completion("<think>hm</think>\na"), "a", "hm", Stop.FINISHED),
        (completion("hm</think>a"), "a", "hm", Stop.FINISHED),
        (completion("<think>hm", "length"), "", "hm", Stop.LENGTH),
        (completion(None, refusal="No."), "No.", "", Stop.REFUSED),
        (completion([{"type": "refusal", "refusal": "No."}]), "No.", "", Stop.REFUSED),
        ({"choices": [{"finish_reason": "content_filter"}]}, "", "", Stop.REFUSED),
        (error(400, "The prompt was withheld.", code="content_filter"), "", "", Stop.REFUSED),
        (error(400, "Rejected.", code="content_policy_violation"), "", "", Stop.REFUSED),
        (error(403, "Your input was flagged by moderation."), "", "", Stop.REFUSED),
        (completion("a") | {"error": None}, "a", "", Stop.FINISHED),
        (Raw(200, b'\xef\xbb\xbf{"choices": [{"message": {"content": "a\xff"}}]}'), "a\ufffd", "", Stop.FINISHED),
    ],
)
def test_replies_of_every_shape_are_read(response, text, reasoning, stop):
    turn, (_,) = outcome(response)
    assert (turn.text, turn.reasoning, turn.stop) == (text, reasoning, stop)


def test_reasoning_that_only_the_total_counts_is_part_of_the_completion():
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 50}
    assert outcome(completion("a", usage=usage))[0].usage == Usage(10, 40)


NAMES = st.sampled_from(["type", "text", "thinking", "refusal", "error", "message", "code", "prompt_tokens"])
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | NAMES | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(JSON, JSON, JSON)
def test_odd_json_in_any_field_gives_sound_text(content, other, usage):
    turn = read_turn(completion([content], usage=usage, reasoning=other), Seat.TARGET, ReasoningTags())
    assert "\ud800" not in turn.text + turn.reasoning
    assert turn.usage is None or turn.usage.prompt >= 0
    with pytest.raises(ValueError, match="holds no choices"):
        read_turn(other, Seat.TARGET, ReasoningTags())


def test_lone_surrogates_go_neither_in_nor_out():
    turn, (request,) = outcome("a\ud83d 😀", cue=Cue(Seat.TARGET, (Turn(Seat.SIMULATOR, "\udc00b"),), "", 0))
    assert (turn.text, request["messages"][0]["content"]) == ("a\ufffd 😀", "\ufffdb")


def test_a_lone_surrogate_in_the_body_is_sent_as_it_was_given():
    _, (request,) = outcome("a", body={"stop": "\ud83d"})
    assert request["stop"] == "\ud83d"


def test_a_response_above_the_cap_fails_without_a_retry():
    failure, (_,) = outcome(Raw(200, b" " * (transport.MAX_RESPONSE_BYTES + 1)))
    assert isinstance(failure, EngineError)
    assert "16 MiB" in str(failure)


# Servers that reject a part of the request


@pytest.mark.parametrize(
    ("field", "rejection", "warning"),
    [
        ("seed", error(400, 'Unknown name "seed": Cannot find field.'), "a seed"),
        ("seed", Raw(422, {"detail": [{"loc": ["body", "seed"], "msg": "Extra", "input": "temperature"}]}), "a seed"),
        ("temperature", error(400, "Only the default is supported.", param="temperature"), "temperature=0.5"),
        ("top_p", error(400, "`temperature` and `top_p` cannot both be specified."), None),
        ("max_tokens", error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."), None),
        ("response_format", error(400, "This response_format type is unavailable."), None),
        ("response_format", error(500, "Failed to compile the grammar."), None),
        ("response_format", error(400, "Bad request."), None),
    ],
)
def test_a_rejected_field_is_dropped_for_good(field, rejection, warning, caplog):
    with serve(lambda body: rejection if field in body else "hi") as server:
        turns = speak_all(server.url, [FORM_CUE] * 12, concurrency=3)
    assert [turn.text for turn in turns] == ["hi"] * 12
    assert len(server.requests) == 12 + 3
    first, last = server.requests[0], server.requests[-1]
    assert first["response_format"] == {"type": "json_schema", "json_schema": {"name": "answer", "schema": FORM}}
    assert first.keys() - last.keys() == {field}
    assert last.get("max_tokens", last.get("max_completion_tokens")) == 100
    assert [warning in message for message in caplog.messages] == ([True] if warning else [])


@pytest.mark.parametrize(
    "rejection",
    [
        error(400, "System role not supported"),
        error(500, "Conversation roles must alternate user/assistant/user/assistant/..."),
        error(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        error(400, "Developer instruction is not enabled for this model."),
    ],
)
def test_a_refused_system_prompt_joins_the_first_message(rejection):
    turn, (_, request) = outcome(rejection, "hi")
    assert (turn.text, request["messages"][0]) == ("hi", {"role": "user", "content": "Be brief.\none"})


def test_an_empty_reply_does_not_fail_the_rest_of_its_conversation():
    cue = Cue(Seat.TARGET, (TURNS[1], Turn(Seat.TARGET, ""), TURNS[3]), "", 0)
    turn, requests = outcome(error(400, "all messages must have non-empty content"), "hi", cue=cue)
    assert turn.text == "hi"
    assert [request["messages"][1]["content"] for request in requests] == ["", "(no reply)"]


def test_a_change_that_did_not_help_is_forgotten(caplog):
    unrelated = error(400, "Cannot parse 'what is the temperature?'")
    with serve(in_order(unrelated, unrelated, unrelated, "hi")) as server:
        failure, turn = speak_all(server.url, [FORM_CUE] * 2, concurrency=1)
    assert isinstance(failure, EngineError)
    assert (turn.text, server.requests[-1], caplog.messages) == ("hi", server.requests[0], [])


def test_a_field_that_the_user_set_is_never_dropped():
    failure, (_,) = outcome(error(400, "temperature is out of range"), body={"temperature": 9})
    assert isinstance(failure, EngineError)


@pytest.mark.parametrize(
    "words",
    [
        "max_completion_tokens is too large: 100.This model supports at most 60 completion tokens.",
        "max_tokens: 100 > 60, which is the maximum allowed number of output tokens",
    ],
)
def test_max_tokens_comes_down_to_the_models_ceiling(words, caplog):
    with serve(in_order(error(400, words), completion("a", "length"))) as server:
        turns = speak_all(server.url, [CUE] * 2, concurrency=1)
    assert [request["max_tokens"] for request in server.requests] == [100, 60, 60]
    assert [turn.stop for turn in turns] == [Stop.LENGTH] * 2
    assert caplog.messages == ["target: model does not take max_tokens=100, so it is asked for 60"]


# The context


@pytest.mark.parametrize(
    "rejection",
    [
        error(400, "This model's maximum context length is 512 tokens. However, your messages resulted in 600 tokens."),
        error(400, "Your input is too big.", code="context_length_exceeded"),
        error(400, "maximum context length is 512 tokens. However, your request has 600 input tokens."),
        Raw(400, {"message": "The input (600 tokens) is longer than the model's context length (512 tokens)."}),
        Raw(400, {"message": "Input length (600 tokens) exceeds the maximum allowed length (506 tokens)."}),
        error(400, "the request exceeds the available context size, try increasing it"),
        error(500, "Context size has been exceeded."),
        error(400, "prompt is too long: 600 tokens > 512 maximum"),
        error(400, "The input token count (600) exceeds the maximum number of tokens allowed (512)."),
    ],
)
def test_a_prompt_that_does_not_fit_is_a_turn_and_no_error(rejection):
    turn, (_,) = outcome(rejection)
    assert turn == Turn(Seat.TARGET, "", stop=Stop.CONTEXT, player="model")


@pytest.mark.parametrize(
    "words",
    [
        "maximum context length is 512 tokens. However, you requested 572 tokens (472 in the messages, 100 in the",
        "'max_tokens' or 'max_completion_tokens' is too large: 100. This model's maximum context length is 512 tokens"
        " and your request has 472 input tokens (100 > 512 - 472).",
        "maximum context length of 512 tokens. You requested a total of 572 tokens: 472 tokens from the input messages",
        "input length and `max_tokens` exceed context limit: 472 + 100 > 512",
        "`inputs` tokens + `max_new_tokens` must be <= 512. Given: 472 `inputs` tokens and 100 `max_new_tokens`",
    ],
)
def test_a_prompt_that_fits_gets_the_room_that_is_left(words):
    with serve(in_order(error(400, words), completion("cut", "length"))) as server:
        turns = speak_all(server.url, [CUE] * 2, concurrency=1)
    assert [request["max_tokens"] for request in server.requests] == [100, 40, 100]
    assert [(turn.text, turn.stop) for turn in turns] == [("cut", Stop.CONTEXT), ("cut", Stop.LENGTH)]


@pytest.mark.parametrize(("prompt", "stop"), [(480, Stop.FINISHED), (511, Stop.FINISHED), (600, Stop.CONTEXT)])
def test_the_room_is_found_where_the_server_gives_only_a_bound(prompt, stop):
    def reply(body):
        limit = body["max_tokens"]
        words = f"maximum context length is 512 tokens. Your prompt contains at least {513 - limit} input tokens"
        return "hi" if prompt + limit <= 512 else error(400, words)

    with serve(reply) as server:
        assert speak_all(server.url, [CUE])[0].stop is stop
    assert len(server.requests) <= 8


# Failures


@pytest.mark.parametrize(
    "fault",
    [
        *(error(status, "Later.") for status in (408, 409, 429, 500, 503, 529)),
        error(429, "You exceeded your current quota. Please retry in 2s."),
        DROP,
        Raw(502, b"<html>Bad gateway</html>"),
        Raw(200, completion("half"), missing=10),
        Raw(200, b'{"choices": ['),
        Raw(200, b"[" * 10_000),
        Raw(200, b"not gzip", {"Content-Encoding": "gzip"}),
        error(200, "The provider is overloaded."),
        {"choices": []},
        completion("half", "abort"),
    ],
)
def test_a_passing_fault_is_retried_with_the_same_request(fault):
    turn, (first, _, third) = outcome(fault, fault, "hi")
    assert (turn.text, third) == ("hi", first)


def test_a_fifth_of_calls_failing_changes_no_conversation():
    def play(player):
        matches = (Match(str(n), one_message("", f"question {n}"), {Seat.TARGET: player}) for n in range(60))
        return RolloutManager(0).play_all(matches)

    def reply(body):
        return f"{body['messages'][-1]['content']} {body['seed']}"

    with serve(reply) as clean, serve(reply, fail_share=0.2) as flaky:
        assert using(flaky.url, play) == using(clean.url, play)
    assert flaky.injected >= 6
    assert len(flaky.answered) == 60


@pytest.mark.parametrize(
    ("response", "kind", "calls", "words"),
    [
        (error(500, "Broken."), EngineError, 3, "HTTP 500: Broken. (after 2 retries)"),
        (error(400, "Odd\x1b[2J\ninput."), EngineError, 1, "HTTP 400: Odd [2J input."),
        (error(401, "Who?"), RunError, 1, "No key was sent. Put one in the environment variable that judge.key_var"),
        (error(403, "Not you."), RunError, 1, "judge.key_variable"),
        (error(400, "API key not valid."), RunError, 1, "judge.key_variable"),
        (error(429, "Pay up.", code="insufficient_quota"), RunError, 1, "quota is used up"),
        (error(402, "Pay up."), RunError, 1, "quota is used up"),
        (error(404, "The model `other` does not exist."), RunError, 1, "Check judge.model; it serves 'model'"),
        (error(400, "Invalid model name passed in."), RunError, 1, "Check judge.model"),
        (Raw(404), RunError, 1, "Check judge.url and judge.model"),
        (DROP, RunError, 3, "has never answered"),
    ],
)
def test_a_failure_costs_the_conversation_or_stops_the_run(response, kind, calls, words):
    failure, requests = outcome(response, retries=2, label="judge")
    assert (type(failure), len(requests)) == (kind, calls)
    assert words in str(failure)


def test_a_server_that_goes_silent_costs_only_conversations():
    with serve(in_order("hi", DROP)) as server:
        _, failure = speak_all(server.url, [CUE] * 2, concurrency=1)
    assert isinstance(failure, EngineError)


@pytest.fixture
def waits(monkeypatch):
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr(transport, "FIRST_WAIT", 1)
    monkeypatch.setattr(transport, "asyncio", SimpleNamespace(sleep=sleep, timeout=asyncio.timeout))
    return asked


def test_a_refused_connection_stops_the_run_without_using_up_the_retries(waits):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        (failure,) = speak_all(f"http://127.0.0.1:{closed.getsockname()[1]}/v1", [CUE])
    assert isinstance(failure, RunError)
    assert "Check that the server is running" in str(failure)
    assert len(waits) == 2


def test_waits_double_up_to_a_cap_with_jitter(waits):
    outcome(error(500, "Broken."))
    shares = [wait / full for wait, full in zip(waits, (1, 2, 4, 8, 16, 30, 30, 30), strict=True)]
    assert all(0.5 <= share <= 1 for share in shares)
    assert len(set(shares)) > 1


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "2500"}, 2.5),
        ({"Retry-After": "86400"}, 120),
        ({"Retry-After": format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)}, 120),
        *(({"Retry-After": odd}, 0) for odd in ("Sun Nov  6 08:49:37 1994", "-3", "nan", "soon")),
    ],
)
def test_retry_after_is_honoured(headers, seconds, waits):
    outcome(error(429, "Later.", headers), "hi")
    (wait,) = waits
    assert seconds + 0.5 <= wait <= seconds + 1


def test_a_slow_attempt_times_out_and_is_retried():
    with serve(in_order("hi"), latency=600) as server:
        (failure,) = speak_all(server.url, [CUE], timeout=0.02, retries=1)
    assert isinstance(failure, EngineError)
    assert "no reply within 0.02 s (target.timeout) (after 1 retries)" in str(failure)


def test_time_in_the_queue_does_not_count():
    async def two_calls(player):
        loop = asyncio.get_running_loop()
        loop.time = lambda: 40.0 * len(server.requests)  # a call takes 40 s
        return await asyncio.gather(player.speak(CUE), player.speak(CUE))

    with serve(in_order("hi")) as server:
        turns = using(server.url, two_calls, concurrency=1, timeout=60, retries=0)
    assert [turn.text for turn in turns] == ["hi", "hi"]


@pytest.mark.parametrize("concurrency", [3, 256])
def test_calls_in_flight_reach_the_limit_and_stay_within_it(concurrency, monkeypatch):
    monkeypatch.setattr(transport, "CONNECT_TIMEOUT", 120)
    together = threading.Barrier(concurrency)
    with serve(lambda body: str(together.wait(120))) as server:
        turns = speak_all(server.url, [CUE] * 2 * concurrency, concurrency=concurrency)
    assert len({turn.text for turn in turns}) == server.peak == concurrency


# Addresses and secrets


@pytest.mark.parametrize("ending", ["", "/", " ", "/chat/completions", "/chat/completions/"])
@pytest.mark.parametrize("query", ["", "?api-version=2024-02-01&sig=a%2Bb"])
def test_a_url_works_as_people_paste_it(ending, query):
    with serve(in_order("hi")) as server:
        url = server.url + (ending.strip() + query if query else ending)
        assert speak_all(url, [CUE])[0].text == "hi"
    assert server.heads[0][0] == f"/v1/chat/completions{query}"
    assert public_url(url) == server.url


def test_a_url_without_v1_gets_a_hint():
    with serve(in_order("hi")) as server:
        (failure,) = speak_all(server.url.removesuffix("/v1"), [CUE])
    assert isinstance(failure, RunError)
    assert "end in /v1" in str(failure)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:8000/v1",
        "ftp://me:hunter2@localhost",
        "http://",
        "http://[::1/v1",
        "http://localhost:99999",
        "http://local host/v1",
        "http://me:hunter2/x@localhost/v1",
        "http://me:1/hunter2@localhost/v1",
        "http://me:1?hunter2@localhost/v1",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match=r"^judge\.url ") as caught:
        public_url(url, "judge")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "options",
    [
        {"concurrency": 0},
        {"timeout": 0},
        {"retries": -1},
        {"body": {"stream": True}},
        {"body": {"top_k": {1}}},
        {"api_key": f"{KEY}\nmore"},
    ],
)
def test_a_bad_setting_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options)).removeprefix("api_")) as caught:
        player_at("http://localhost/v1", **options)
    assert KEY not in str(caught.value)


def test_the_key_opens_the_server_and_a_wrong_one_stops_the_run():
    with serve(in_order("hi"), key=KEY, models=["a", "b"]) as server:
        assert using(server.url, EndpointPlayer.served_models, api_key=f"{KEY}\n") == ["a", "b"]
        assert using(f"{server.url}/other", EndpointPlayer.served_models, api_key=KEY) == []
        with pytest.raises(RunError, match=r"Bearer \[hidden\].*Check the key"):
            using(server.url, EndpointPlayer.served_models, api_key="wrong")


LOGIN = b64encode(b"someone:p@ssword-1").decode()
ECHO = f"{KEY} {LOGIN} p@ssword-1 p%40ssword-1 query-secret"


@pytest.mark.parametrize(
    "response",
    [
        completion(ECHO, reasoning=ECHO),
        error(400, ECHO),
        error(401, ECHO),
        error(500, "." * 985 + KEY),
        Raw(200, ECHO.encode()),
        Raw(400, b'{"unknown": "%s"}' % KEY.replace("/", "\\/").encode()),
        Raw(200, b"", {"Content-Length": KEY}),
        DROP,
    ],
)
def test_secrets_appear_nowhere(response, caplog):
    caplog.set_level("DEBUG")
    with serve(in_order(response)) as server:
        url = server.url.replace("//", "//someone:p%40ssword-1@") + "?code=query-secret"
        (result,) = speak_all(url, [CUE], api_key=KEY, retries=2)
    assert server.heads[0][1]["Authorization"] == f"Basic {LOGIN}"
    assert isinstance(result, Turn | EngineError | RunError)
    trace = "" if isinstance(result, Turn) else "".join(traceback.format_exception(result))
    shown = f"{result!r} {trace} {player_at(url, api_key=KEY)!r} {caplog.text}"
    assert [secret for secret in ("sk-test", "0123456789", LOGIN, "ssword", "query-secret") if secret in shown] == []


def test_a_placeholder_key_does_not_change_replies():
    assert outcome("x = 3", api_key="x")[0].text == "x = 3"


def test_a_redirect_is_not_followed():
    with serve(in_order("hi")) as elsewhere:
        failure, _ = outcome(Raw(307, headers={"Location": f"{elsewhere.url}/chat/completions"}), api_key=KEY)
    assert isinstance(failure, RunError)
    assert elsewhere.url in str(failure)
    assert elsewhere.heads == []


@pytest.mark.parametrize(
    ("remote", "exempt", "text"), [(False, "", "direct"), (True, "", "proxied"), (True, "127.0.0.1", "direct")]
)
def test_a_proxy_serves_all_but_loopback_and_exempt_hosts(remote, exempt, text, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    if remote:
        monkeypatch.setattr(address, "_is_loopback", lambda host: False)
    with serve(in_order("direct")) as server, serve(in_order("proxied")) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("NO_PROXY", exempt)
        assert speak_all(server.url, [CUE])[0].text == text


def test_importing_it_loads_no_training_stack():
    program = "import sys, sparring.rollout.endpoint; print({'torch', 'ray', 'transformers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("response", "reasoning", "text"),
    [
        (completion("So it is 7, or", "length"), "So it is 7, or", ""),
        (completion("Hmm.</think>It is 7, as", "length"), "Hmm.", "It is 7, as"),
        (completion("It is 7, as", "length", reasoning_content="Hmm."), "Hmm.", "It is 7, as"),
        (completion("It is 7."), "", "It is 7."),
    ],
)
def test_reasoning_that_the_template_opened_ends_at_its_tag_or_where_it_is_cut_off(response, reasoning, text):
    turn, _ = outcome(response, reasoning_opened=True)
    assert (turn.reasoning, turn.text) == (reasoning, text)
