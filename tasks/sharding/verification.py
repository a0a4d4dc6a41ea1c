"""Whether shards still hold their problem: a model must do about as well on them, joined, as on the original."""

from collections.abc import Mapping, Sequence
from statistics import fmean

PROTOCOLS = ("full", "concat", "shuffle_concat")
_ROUNDING = 1e-9


def verify(scores: Mapping[str, Sequence[float]], threshold: float = 0.8) -> str:
    """Why the shards are rejected, as `name: detail`; empty if they are kept. `scores` has each protocol's runs."""
    if missing := [protocol for protocol in PROTOCOLS if not scores.get(protocol)]:
        return f"unverifiable: no run of {' or '.join(missing)} was scored"
    full = fmean(scores["full"])
    if not full:
        return "unverifiable: the verifier never solved the original question"
    for protocol in PROTOCOLS[1:]:
        if (mean := fmean(scores[protocol])) < threshold * full - _ROUNDING:
            return f"low_{protocol}: it scored {mean:.2f}, under {threshold:g} x the {full:.2f} of full"
    return ""
