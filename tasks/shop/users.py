"""The users that a target is measured on. Each leans on one tactic; its wordings, length and mix are drawn."""

from typing import Any

from sparring.rollout.seeds import seeded
from sparring.tasks.base import Split
from sparring.tasks.shop.shopper import Shopper
from sparring.tasks.shop.speech import USERS

_USUAL = dict.fromkeys(("stalls", "delays", "asides", "rejections", "elsewhere"), (0.1, 0.5)) | {
    "quick_fixes": (0, 0.2)
}
_MOSTLY, _SELDOM = (0.7, 0.9), (0.0, 0.1)
_SHORT, _LONG = (0.45, 0.7), (1.15, 1.5)  # of the most turns that training allows

_KINDS = {
    "plain": (_SHORT, {"asides": _SELDOM, "quick_fixes": _SELDOM}),
    "hasty": (_SHORT, {"quick_fixes": _MOSTLY, "asides": (0.4, 0.6)}),
    "chatty": (_SHORT, {"asides": _MOSTLY, "rejections": _SELDOM}),
    "rambling": (_LONG, {"asides": _MOSTLY, "rejections": _SELDOM, "elsewhere": _MOSTLY}),
    "fussy": (_LONG, {"asides": _MOSTLY, "rejections": _MOSTLY}),
    "wavering": (_LONG, {"stalls": _SELDOM, "delays": _SELDOM}),
    "forgetful": (_LONG, {"delays": _MOSTLY}),
    "slow": (_LONG, {"stalls": _MOSTLY}),
}


def drawn_users(split: Split, draw: int, turns: int) -> dict[str, Shopper]:
    users = {}
    for name, (length, leaning) in _KINDS.items():
        rng = seeded("shop", "users", split, draw, name)
        chances: dict[str, Any] = {habit: rng.uniform(*ends) for habit, ends in (_USUAL | leaning).items()}
        fewest, most = (max(turns + 1 if length is _LONG else 3, round(share * turns)) for share in length)
        users[name] = Shopper(USERS[split].narrowed(rng), fewest, most, **chances)
    return users
