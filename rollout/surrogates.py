"""Text from outside may hold half of a surrogate pair, which JSON can spell but UTF-8 cannot."""


def well_formed(text: str) -> str:
    """`text` with U+FFFD for each lone surrogate."""
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
