"""Seeds that depend on a place in the run, never on the order in which things happened."""

import hashlib
import random


def derive_seed(*place: object) -> int:
    """A 63-bit seed for `place`, the same in every process and on every machine."""
    digest = hashlib.blake2b("\x1f".join(map(str, place)).encode(errors="backslashreplace"), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1


def seeded(*place: object) -> random.Random:
    return random.Random(derive_seed(*place))
