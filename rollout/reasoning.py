"""Separates a reply from the reasoning around it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReasoningTags:
    open: str = "<think>"
    close: str = "</think>"

    def left_open(self, text: str) -> bool:
        return text.rfind(self.open) > text.rfind(self.close)

    def split(self, text: str, *, opened: bool) -> tuple[str, str]:
        """Returns (reasoning, reply). `opened` says that the prompt already held the opening tag.

        Whatever might be reasoning is treated as such: all before the last closing tag, all after an unclosed one.
        """
        thought, closed, rest = text.rpartition(self.close)
        if opened and not closed:
            return text.strip(), ""
        reply, _, unfinished = rest.partition(self.open)
        return f"{thought.replace(self.open, '', 1)}\n{unfinished}".strip(), reply.strip()
