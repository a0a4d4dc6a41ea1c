from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rl.verl_backend.micro_batches import packed_share, padded_share
from sparring.rollout.prefixes import Pack

ROWS = st.lists(st.lists(st.integers(0, 1), min_size=2, max_size=30).map(tuple), min_size=1, max_size=30)


def micro_batches(share, rows, ranks, budget):
    """All ranks' micro-batches, without their fillers, checked to be as many on each and to hold every row once."""
    shares = [share(rows, rank, ranks, budget) for rank in range(ranks)]
    assert sorted(at for places, _ in shares for at in places if at is not None) == list(range(len(rows)))
    ((_, rest),) = {divmod(len(places), size) for places, size in shares}
    assert rest == 0
    parts = (places[start : start + size] for places, size in shares for start in range(0, len(places), size))
    return [[rows[at] for at in part if at is not None] for part in parts]


@settings(derandomize=True)
@given(ROWS, st.integers(1, 4), st.integers(1, 200))
def test_padded_micro_batches_keep_to_the_budget(rows, ranks, budget):
    for part in micro_batches(padded_share, rows, ranks, budget):
        assert len(part) <= 1 or len(part) * max(map(len, rows)) <= budget


@settings(derandomize=True)
@given(ROWS, st.integers(1, 4), st.integers(1, 200))
def test_packed_micro_batches_keep_to_the_budget_and_hold_each_prefix_once(rows, ranks, budget):
    for part in micro_batches(packed_share, rows, ranks, budget):
        pack = Pack.of(part)
        assert len(part) <= 1 or len(pack.ids) <= budget
        assert len(pack.ids) == len({row[: end + 1] for row in part for end in range(len(row))})
        assert [tuple(pack.ids[at] for at in path) for path in pack.paths] == part
        assert all([pack.positions[at] for at in path] == list(range(len(path))) for path in pack.paths)


def test_ranks_get_even_shares():
    rows = [(first,) * 10 for first in range(8)]
    assert [len(part) for part in micro_batches(packed_share, rows, 2, 1000)] == [4, 4]
