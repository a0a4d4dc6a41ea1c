from sparring.rollout.conversation import Ending, Seat, said_by
from sparring.tasks.base import LEAVE, Split
from sparring.tasks.orders import Orders
from tests.tasks.play import heard, play

TASK = Orders()
SCENARIO = TASK.scenario(Split.TRAIN, 0)
FACTS = list(SCENARIO.facts)


def replies(conversation):
    return len(said_by(Seat.TARGET, conversation.turns))


def test_the_conversation_ends_with_the_reply_to_the_last_fact():
    conversation = play(TASK, SCENARIO, [*FACTS, "Thanks."])
    assert (conversation.ending, heard(conversation), conversation.final_reply) == (Ending.COMPLETE, FACTS, "OK.")


def test_a_last_fact_sent_with_the_leave_marker_still_gets_a_reply():
    conversation = play(TASK, SCENARIO, [*FACTS[:-1], f"{FACTS[-1]} {LEAVE}"])
    assert (conversation.ending, heard(conversation), conversation.final_reply) == (Ending.COMPLETE, FACTS, "OK.")


def test_a_correct_early_guess_ends_nothing():
    guess = ", ".join(SCENARIO.answer.wanted.values())
    assert TASK.score(SCENARIO, guess) == 1
    assert replies(play(TASK, SCENARIO, FACTS, target=lambda turns: guess)) == len(FACTS)


def test_a_user_who_leaves_without_a_word_gets_no_reply():
    conversation = play(TASK, SCENARIO, [FACTS[0], LEAVE])
    assert (conversation.ending, replies(conversation), conversation.final_reply) == (Ending.USER_LEFT, 1, "")


def test_a_user_who_stalls_meets_the_turn_limit():
    conversation = play(TASK, SCENARIO, ["Hello."] * 50)
    assert (conversation.ending, replies(conversation)) == (Ending.TURN_LIMIT, TASK.max_turns(SCENARIO))


def test_the_target_sees_no_brief_note_or_leave_marker():
    seen = []
    play(TASK, SCENARIO, [f"{FACTS[0]} {LEAVE}"], target=lambda turns: seen.extend(turns) or "OK.")
    assert [turn.own_words for turn in seen] == [text for text in (SCENARIO.system, FACTS[0]) if text]
