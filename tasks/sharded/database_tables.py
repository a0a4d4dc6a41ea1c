"""Whether two results of a query are the same, whatever the order of their columns."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

Row = tuple[Hashable, ...]

_DIGITS = 10


@dataclass(frozen=True)
class Table:
    width: int
    rows: tuple[Row, ...]

    def without_repeats(self) -> "Table":
        return Table(self.width, tuple(dict.fromkeys(self.rows)))

    def rounded(self) -> "Table":
        """The last digits of a sum of floats depend on the order of its terms."""
        return Table(self.width, tuple(tuple(map(_rounded, row)) for row in self.rows))


def _rounded(value: Hashable) -> Hashable:
    return float(f"{value:.{_DIGITS}g}") if isinstance(value, float) and not value.is_integer() else value


def same_table(given: Table, gold: Table, ordered: bool) -> bool:
    """Repeated rows count. One order of the columns must serve all rows."""
    if (given.width, len(given.rows)) != (gold.width, len(gold.rows)):
        return False
    ours, theirs = Counter(zip(*given.rows, strict=True)), list(zip(*gold.rows, strict=True))
    if ordered:
        return ours == Counter(theirs)
    return _can_pair(ours, theirs, [()] * len(gold.rows), [()] * len(gold.rows))


def _can_pair(spare: Counter[Row], wanted: list[Row], ours: list[Row], theirs: list[Row]) -> bool:
    """Pairs off one column at a time, for as long as the rows so far are the same bag."""
    if not wanted:
        return True
    theirs = [(*row, value) for row, value in zip(theirs, wanted[0], strict=True)]
    bag = Counter(theirs)
    for column in spare:
        longer = [(*row, value) for row, value in zip(ours, column, strict=True)]
        if Counter(longer) == bag and _can_pair(spare - Counter([column]), wanted[1:], longer, theirs):
            return True
    return False


def same_table_officially(given: Table, gold: Table, ordered: bool) -> bool:
    """Any two empty results are the same. A first test sorts each row by its text, which can part 1 from 1.0."""
    if not given.rows and not gold.rows:
        return True
    ours, theirs = (
        [tuple(sorted(row, key=lambda value: f"{value}{type(value)}")) for row in table.rows] for table in (given, gold)
    )
    return (ours == theirs if ordered else set(ours) == set(theirs)) and same_table(given, gold, ordered)
