"""The league's members, whom it draws, and the signs of reward hacking."""

from collections import Counter

import pytest

from sparring import Foul, Seat
from sparring.evaluation.run_folder import RunFolder
from sparring.rewards.bout import Bout
from sparring.rl.checkpoints import Checkpoints
from sparring.rl.config import LeagueConfig
from sparring.rl.hacking import held_out_signs, step_signs
from sparring.rl.league import League
from tests.judges import talk

WON, LOST, FOULED = Bout(None, talk(), 0.0), Bout(None, talk(), 1.0), Bout(None, talk(), 0.0, (Foul("leak"),))


@pytest.fixture
def league(tmp_path):
    return League(LeagueConfig(share=0.5, size=3), Checkpoints(RunFolder(tmp_path)), seed=0)


def grow(league, seat, *steps):
    for step in steps:
        (folder := league.checkpoints.path / f"{seat}-{step}" / "model").mkdir(parents=True)
        (folder / "weights").write_text(str(step))
        league.checkpoints.state.latest[seat] = folder.parent.name
        league.enrol(seat, step)
        league.checkpoints.commit()
    return league.members(seat)


def drawn(league, seat):
    return Counter(league.draw(seat, step).name for step in range(1000))


def test_the_target_mostly_meets_the_users_that_beat_it_fairly_and_never_the_present_one(league):
    league.enrol(None)
    script, strong, cheat, _ = grow(league, Seat.SIMULATOR, 1, 2, 3)
    for member, bouts in ((script, [LOST] * 6 + [WON] * 2), (strong, [WON] * 8), (cheat, [FOULED] * 8)):
        league.record(member, bouts)
    counts = drawn(league, Seat.SIMULATOR)
    assert list(dict(counts.most_common())) == ["simulator-1", "script", "simulator-2"]
    assert counts["simulator-1"] > 850


def test_the_simulator_mostly_meets_the_targets_that_it_cannot_beat(league):
    assert grow(league, Seat.TARGET, 1) and league.draw(Seat.TARGET, 0) is None
    weak, strong, _ = grow(league, Seat.TARGET, 2, 3)
    league.record(weak, [WON] * 8)
    league.record(strong, [LOST] * 8)
    assert drawn(league, Seat.TARGET)["target-2"] > 950


def test_a_full_league_drops_its_weakest_and_a_resume_finds_the_rest(league, tmp_path):
    members = grow(league, Seat.SIMULATOR, 1, 2, 3, 4)
    league.record(members[1], [LOST] * 8)
    kept = grow(league, Seat.SIMULATOR, 5)
    assert [(league.folder(member) / "weights").read_text() for member in kept] == ["1", "3", "4", "5"]
    assert len(list((tmp_path / "checkpoints" / "league").iterdir())) == 4
    assert Checkpoints(RunFolder(tmp_path)).state.league == kept


def history(seat, **ends):
    steady = {"seat": seat, "reward": 0.5, "success": 0.5, "fair": 0.9, "words": 10, "diversity": 0.9}
    return [steady | {key: pair[step >= 3] for key, pair in ends.items()} for step in range(6)]


@pytest.mark.parametrize(
    ("seat", "ends", "signs"),
    [
        ("target", {"reward": (0.2, 0.8), "success": (0.6, 0.3)}, ["hacking/success"]),
        ("target", {"reward": (0.6, 0.3), "success": (0.6, 0.3)}, []),
        ("target", {"words": (10, 30)}, ["hacking/length/target"]),
        ("simulator", {"fair": (0.9, 0.5), "diversity": (0.9, 0.2)}, ["hacking/fouls", "hacking/diversity/simulator"]),
        ("simulator", {"reward": (0.2, 0.8), "success": (0.8, 0.2)}, []),
    ],
)
def test_signs_of_reward_hacking(seat, ends, signs):
    assert [key for key, _ in step_signs(history(seat, **ends))] == signs


def test_a_reward_that_rose_while_held_out_success_fell_is_flagged():
    def stages(*scores):
        names = ("before", "warmed", "after")
        return {name: {"sharded": {str(n): [one] for n in range(20)}} for name, one in zip(names, scores, strict=True)}

    rising = history("target", reward=(0.2, 0.8))
    assert "changed by -40 points" in dict(held_out_signs(rising, stages(0, 0.8, 0.4)))["hacking/held_out"]
    assert not [*held_out_signs(rising, stages(0.8, 0.2, 0.4)), *held_out_signs(history("target"), stages(0, 0.8, 0.4))]
