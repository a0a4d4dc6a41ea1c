from dataclasses import astuple

import pytest

from sparring.evaluation.statistics import figures, mean_estimate, paired_gain, pass_hat


def ten_runs(successes):
    return {str(index): [1.0] * count + [0.0] * (10 - count) for index, count in enumerate(successes)}


@pytest.mark.parametrize(
    ("successes", "expected"),
    [
        ([10] * 6 + [0] * 4, [0.6, 0.6, 0.0]),
        ([6] * 3 + [7] * 6 + [0], [0.6, 0.9, 0.9]),
        ([10] * 3 + [6] * 5 + [0] * 2, [0.6, 0.8, 0.5]),
    ],
)
def test_the_worked_cases_of_lost_in_conversation(successes, expected):
    # The last case is quoted with an unreliability of 0.6, but only five of its ten scenarios vary at all.
    found = figures(ten_runs(successes))
    assert [found[name].value for name in ("performance", "aptitude", "unreliability")] == pytest.approx(expected)


def test_a_scenario_counts_once_however_many_runs_it_has():
    assert figures({"a": [1.0] * 9, "b": [0.0]})["performance"].value == 0.5


def test_more_runs_of_the_same_scenarios_do_not_narrow_the_interval():
    once = {str(index): [index / 10] for index in range(10)}
    often = {scenario: runs * 16 for scenario, runs in reversed(once.items())}
    assert figures(often)["performance"] == figures(once)["performance"]


def test_pass_hat_is_the_share_of_subsets_that_all_pass():
    found = pass_hat({"a": [1, 1, 0.9, 0], "b": [1, 1, 1]})
    assert {k: estimate.value for k, estimate in found.items()} == pytest.approx({1: 0.75, 2: 7 / 12, 3: 0.5, 4: 0})


@pytest.mark.parametrize(
    ("successes", "expected"), [(0, (0, 0, 0.2775)), (1, (0.1, 0.0179, 0.4042)), (10, (1, 0.7225, 1))]
)
def test_a_rate_gets_wilsons_interval(successes, expected):
    assert astuple(mean_estimate(ten_runs([successes])["0"])) == pytest.approx(expected, abs=1e-4)


def test_the_bootstrap_agrees_with_the_normal_interval_on_a_large_sample():
    reach = 1.96 * 0.25 / 20
    assert astuple(mean_estimate([0.25, 0.75] * 200)) == pytest.approx((0.5, 0.5 - reach, 0.5 + reach), abs=0.002)


def test_one_scenario_says_little():
    assert all(estimate.high - estimate.low > 0.7 for estimate in figures({"a": [0.5]}).values())


def test_pairing_finds_a_small_gain_among_unequal_scenarios():
    before = {str(index): [index / 250] for index in range(200)}
    after = {scenario: [runs[0] + 0.02 + int(scenario) % 2 * 0.02] for scenario, runs in before.items()}
    gain = paired_gain(before | {"only before": [1.0]}, after | {"only after": [1.0]})
    assert gain.value == pytest.approx(0.03)
    assert 0 < gain.low < gain.high < 0.06


def test_no_change_leaves_room_on_both_sides():
    scores = ten_runs([5] * 10)
    assert astuple(paired_gain(scores, scores)) == pytest.approx((0, -0.26, 0.26), abs=0.03)


def test_nothing_to_estimate_is_an_error():
    with pytest.raises(ValueError, match="at least one"):
        paired_gain({"a": [1.0]}, {"b": [1.0]})
