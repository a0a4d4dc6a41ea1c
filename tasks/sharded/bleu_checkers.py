"""The checkers of `data2text` and `translation` records, whose replies are compared with references by BLEU."""

import re
from dataclasses import dataclass
from typing import ClassVar, Self

from sparring.tasks.records import Record
from sparring.tasks.sharded.checker import DEFAULT_RULES, Rules, shard_texts
from sparring.tasks.sharded.document_checker import DocumentChecker

_LEAK_WORDS = 4


@dataclass(frozen=True)
class BleuChecker(DocumentChecker):
    references: tuple[str, ...]
    official: bool = False

    def check(self, answer: str) -> float:
        from sacrebleu import corpus_bleu  # slow to import

        answer = answer.strip()
        if answer in self.references and not self.official:
            return 1.0  # BLEU is 0 for any text of under four words
        bleu = corpus_bleu([answer], [[reference] for reference in self.references])
        return min(1.0, float(bleu.score) / 100)  # rounding takes a perfect score just over 100

    def leaks(self, words: str) -> bool:
        said = _runs(words)
        return any(said & _runs(reference) for reference in self.references)

    def solution(self) -> str:
        return self.references[0]


@dataclass(frozen=True)
class TranslationChecker(BleuChecker):
    follow_up: ClassVar[str] = (
        "The text goes on. Reply with the English translation of all of it so far, from its beginning. "
        "You may correct what you wrote before."
    )

    @classmethod
    def read(cls, record: Record, rules: Rules = DEFAULT_RULES) -> Self:
        request = "Translate this German text into English, as one text. Reply with the translation alone."
        return cls(
            "You are a professional translator.",
            f"{request}\n\n{record.text('document_de')}",
            request,
            (record.text("document_en"),),
            rules.official,
        )


@dataclass(frozen=True)
class Data2TextChecker(BleuChecker):
    @classmethod
    def read(cls, record: Record, rules: Rules = DEFAULT_RULES) -> Self:
        references = record.fields.get("references")
        texts = isinstance(references, list) and all(isinstance(reference, str) for reference in references)
        kept = tuple(filter(None, map(str.strip, record.fields["references"]))) if texts else ()
        if not kept:
            raise record.wrong("references", "a list of one or more sentences")
        request = "Describe the table in one sentence. If some cells are highlighted, the sentence is about them."
        material = (f"Table:\n{record.text('table_highlighted_html')}", *_background(record))
        return cls(
            "You write short, exact descriptions of data. Reply with the description alone.",
            "\n\n".join((request, *material)),
            request,
            kept,
            rules.official,
        )

    def parts(self, record: Record) -> list[str]:
        """Published shards are worded already. A record without any is told from its table, a part at a time."""
        if "shards" in record.fields and any(texts := shard_texts(record)):
            return texts
        highlighted = record.text("table_highlighted_html")
        if "table_html" not in record.fields:
            return [f"{self.request}\n\n{highlighted}", *_background(record)]
        return [
            f"{self.request}\n\n{record.text('table_html')}",
            f"Here it is again, with the cells that matter highlighted:\n{highlighted}",
            *_background(record),
        ]


def _background(record: Record) -> list[str]:
    metadata, examples = record.fields.get("metadata") or {}, record.fields.get("fewshot_descriptions") or ""
    if not isinstance(metadata, dict):
        raise record.wrong("metadata", "an object")
    if isinstance(examples, list) and all(isinstance(example, str) for example in examples):
        examples = "\n".join(examples)
    if not isinstance(examples, str):
        raise record.wrong("fewshot_descriptions", "text")
    blocks = {
        "Where the table comes from": "\n".join(f"{key}: {value}" for key, value in metadata.items()),
        "Descriptions of other tables, in the style that I want": examples.strip(),
    }
    return [f"{label}:\n{text}" for label, text in blocks.items() if text]


def _runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[at : at + _LEAK_WORDS]) for at in range(len(words) - _LEAK_WORDS + 1)}
