"""The fenced blocks of a Markdown reply."""

import re
import textwrap
from typing import NamedTuple

_OPENING = re.compile(r"```+[ \t]*([\w+#-]*)[ \t]*\Z")


class Block(NamedTuple):
    language: str
    text: str


def fenced_blocks(reply: str) -> list[Block]:
    """A fence may share its line with prose or code. A block that is never closed runs to the end."""
    blocks = []
    language: str | None = None
    lines: list[str] = []
    for line in reply.replace("\r\n", "\n").split("\n"):
        if language is None:
            at = line.find("```")
            if at >= 0 and (opening := _OPENING.match(" ".join(line[at:].split()))):
                language, lines = opening[1].lower(), []
            elif at >= 0 and (inline := line[at:].strip("`").partition("```")[0].strip()):
                first, _, rest = inline.partition(" ")
                blocks.append(Block(first, rest) if first in ("python", "sql") else Block("", inline))
        elif line.rstrip().endswith("```"):
            blocks.append(_block(language, [*lines, line.rstrip().rstrip("`")]))
            language = None
        else:
            lines.append(line)
    return blocks if language is None else [*blocks, _block(language, lines)]


def _block(language: str, lines: list[str]) -> Block:
    return Block(language, textwrap.dedent("\n".join(lines)).strip())
