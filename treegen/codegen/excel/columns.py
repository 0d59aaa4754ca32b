"""How a formula reads and tests one column, by the rules of ir/inputs.py.

In Excel a blank equals 0 and any text is greater than any number, so no comparison stands alone.
Each column also says which cells it can read, and the formula is an error for any other.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from datetime import datetime, time
from decimal import ROUND_DOWN
from math import inf

from treegen.codegen.excel import literals
from treegen.codegen.excel.literals import FIRST_DAY, array, number, text, text_groups, typed
from treegen.codegen.excel.logic import Test, all_of, any_of, matches, negated
from treegen.ir.cells import BOOLEANS, parse_number
from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.decimals import Cut, cut_among
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.ir.inputs import loaded_forms, missing_numbers, missing_texts, padding, time_seconds
from treegen.ir.rules import limit

_ISO_DAY = re.compile(r"(19|[2-9]\d)\d\d-\d\d-\d\d", re.ASCII)


def cut_for(threshold: float) -> Cut:
    """Divides the numbers that can be typed in a cell as `x <= threshold` does."""
    if threshold < -literals.LARGEST:
        return Cut(-literals.LARGEST, False)
    if threshold >= literals.LARGEST:
        return Cut(literals.LARGEST, True)
    return cut_among(threshold, typed)


def column_for(feature: Feature, name: str) -> "Column":
    """`name` is its heading in the table."""
    kind = Texts if feature.has_text else Booleans if feature.kind == "boolean" else Numbers
    return kind(feature, literals.reference(name))


class Column(ABC):
    def __init__(self, feature: Feature, cell: str) -> None:
        self.feature, self.cell = feature, cell

    @abstractmethod
    def readable(self) -> Test:
        """Whether the cell holds something that the other tests read rightly."""

    @abstractmethod
    def missing(self) -> Test: ...

    @abstractmethod
    def among(self, codes: Collection[int]) -> Test: ...

    def test(self, condition: Condition) -> Test:
        assert isinstance(condition, Among)
        named = [self.among(condition.codes)] if condition.codes else []
        if condition.missing != condition.negated:
            named.append(self.missing())
        return negated(any_of(*named)) if condition.negated else any_of(*named)

    def _is_word(self, words: Iterable[str]) -> Test:
        """In any case, and with any spaces round it. A blank is the empty word."""
        return matches(f"TRIM({self.cell})=", text_groups(words))

    def _compared(self, operator: str, moment: datetime | time) -> str:
        terms = literals.moment(moment)
        if terms[-1].startswith("DATE"):
            return f"{self.cell}{operator}{terms[0]}"
        # A time is an inexact fraction of a day, so the difference is rounded to a millisecond.
        return f"ROUND(N({self.cell})-{'-'.join(terms)},8){operator}0"

    def _is_marker(self) -> Test:
        """Whether a number is one that stands for a missing value."""
        markers = missing_numbers(self.feature)
        if self.feature.in_seconds:
            moments = [self._moment(seconds) for seconds in markers]
            # An earlier day is text to Excel, and so is one of the missing texts.
            held = [x for x in moments if isinstance(x, time) or x.year >= FIRST_DAY.year]
            return any_of(*(self._compared("=", moment) for moment in held))
        # A longer number is cut short when it is typed, and rounded when it is compared.
        forms = {form for x in markers for form in (typed(x), typed(x, ROUND_DOWN))}
        return matches(f"{self.cell}=", array([number(form) for form in sorted(forms)]))

    def _moment(self, seconds: float) -> datetime | time:
        moment = limit(self.feature, seconds)
        assert isinstance(moment, datetime | time)
        return moment


class Numbers(Column):
    """Numbers, categories that are numbers, dates and times: to Excel all are numbers."""

    def readable(self) -> Test:
        is_value: Test = f"ISNUMBER({self.cell})"
        if self.feature.kind == "time":
            is_value = all_of(is_value, f"{self.cell}>=0", f"{self.cell}<1")
        if "fractions" in self.feature.refuses:  # N() keeps text from making INT an error
            is_value = all_of(is_value, f"INT(N({self.cell}))={self.cell}")
        return any_of(is_value, self._is_word(missing_texts(self.feature)))

    def missing(self) -> Test:
        return negated(self._present())

    def among(self, codes: Collection[int]) -> Test:
        labels = [literals.label(self.feature.categories[code]) for code in sorted(codes)]
        return all_of(self._present(), matches(f"{self.cell}=", array(labels)))

    def test(self, condition: Condition) -> Test:
        if not isinstance(condition, Within):
            return super().test(condition)
        if not condition.spans:
            return self.missing() if condition.missing else any_of()
        inside = any_of(*(self._between(low, high) for low, high in condition.spans))
        if condition.missing:
            return any_of(self.missing(), inside)
        return all_of(self._present(), inside)

    def _present(self) -> Test:
        is_number, is_marker = f"ISNUMBER({self.cell})", self._is_marker()
        return is_number if is_marker == any_of() else all_of(is_number, negated(is_marker))

    def _between(self, low: float, high: float) -> Test:
        bounds = [self._bound(low, above=True)] if low != -inf else []
        if high != inf:
            bounds.append(self._bound(high, above=False))
        return all_of(*bounds)

    def _bound(self, threshold: float, *, above: bool) -> str:
        if not self.feature.in_seconds:
            cut = cut_for(threshold)
            operator = (">" if above else "<=") if cut.inclusive else (">=" if above else "<")
            return f"{self.cell}{operator}{number(cut.number)}"
        moment = self._moment(threshold + 1)  # all of a threshold's second is below it
        if isinstance(moment, datetime) and moment < FIRST_DAY:
            raise TreegenError(
                f"column {self.feature.name!r} is split at {moment}, "
                "and Excel's dates are only right from March 1900"
            )
        return self._compared(">=" if above else "<", moment)


class Booleans(Column):
    def readable(self) -> Test:
        words = ["0", "1", *BOOLEANS, *missing_texts(self.feature)]
        return any_of(f"ISLOGICAL({self.cell})", self._is_word(words))

    def missing(self) -> Test:
        return negated(any_of(f"ISLOGICAL({self.cell})", self._is_word(["0", "1", *BOOLEANS])))

    def among(self, codes: Collection[int]) -> Test:
        is_false = all_of(f"ISLOGICAL({self.cell})", f"{self.cell}=FALSE")
        tests = [
            any_of(is_false, self._is_word(["0", "false"])),
            any_of(f"{self.cell}=TRUE", self._is_word(["1", "true"])),
        ]
        return any_of(*(tests[code] for code in sorted(codes)))


class Texts(Column):
    """Text categories. Excel gives some a type as they are entered: "02134" becomes 2134."""

    def __init__(self, feature: Feature, cell: str) -> None:
        super().__init__(feature, cell)
        self._padding, self._forms = padding(feature), loaded_forms(feature)
        self._texts = [*map(str, feature.categories), *missing_texts(feature)]
        found = {value: self._typed_form(value.strip()) for value in self._texts}
        owners: dict[float, list[str]] = {}
        for value, form in found.items():
            if form:
                owners.setdefault(round(form[0], 8), []).append(value)
        alone = {values[0] for values in owners.values() if len(values) == 1}
        # For each text that a typed cell can only have come from, the test for that cell.
        self._typed = {x: form[1] for x, form in found.items() if form and x in alone}

    def readable(self) -> Test:
        """What Excel makes of "1-2" or "5%" depends on its settings.

        So where a category could be behind a typed cell, a cell that matches none is an error.
        """
        truths = [self._texts[code] for code in self._forms.booleans.values() if code is not None]
        doubtful = [x for x in self._texts if x in truths or any(map(str.isdigit, x))]
        if None not in self._forms.booleans.values() and all(x in self._typed for x in doubtful):
            return all_of()
        return any_of(f"ISTEXT({self.cell})", f"ISBLANK({self.cell})", self._is_typed(self._texts))

    def missing(self) -> Test:
        words = missing_texts(self.feature)
        return any_of(self._is_any(words), any_of() if "" in words else f"ISBLANK({self.cell})")

    def among(self, codes: Collection[int]) -> Test:
        values = [self._texts[code] for code in sorted(codes)]
        if "" not in values:
            return self._is_any(values)
        is_empty = all_of(f"ISTEXT({self.cell})", self._is_any([""]))  # which a blank is not
        return any_of(is_empty, self._is_any([value for value in values if value]))

    def _is_any(self, values: Collection[str]) -> Test:
        cell, spaces = self.cell, self._padding
        for space in spaces[1:]:
            cell = f'SUBSTITUTE({cell},{text(space)}," ")'
        exact = f"EXACT(TRIM({cell})," if spaces else f"EXACT({cell},"
        plain, spaced = [], []
        for value in values:
            words = re.split(f"[{re.escape(spaces)}]+", value) if spaces else [value]
            if len(words) == 1:
                plain.append(value)
            elif all(words):  # TRIM also closes up inner spaces, so FIND checks those
                is_inside = f"ISNUMBER(FIND({text(value)},{self.cell}))"
                spaced.append(all_of(f"{exact}{text(' '.join(words))})", is_inside))
        return any_of(matches(exact, text_groups(plain)), *spaced, self._is_typed(values))

    def _is_typed(self, values: Iterable[str]) -> Test:
        forms = [self._typed[value] for value in values if value in self._typed]
        numbers = [form for form in forms if isinstance(form, str)]
        others = [form for form in forms if not isinstance(form, str)]
        return any_of(matches(f"{self.cell}=", array(numbers)), *others)

    def _typed_form(self, value: str) -> tuple[float, Test] | None:
        """The number that its cell holds once typed; and that as a literal, or else a test."""
        cell, is_number = self.cell, f"ISNUMBER({self.cell})"
        if (parsed := parse_number(value)) is not None:
            if not literals.is_typable(parsed):
                return None
            return parsed, number(typed(parsed)) if parsed else all_of(is_number, f"{cell}=0")
        if (truth := BOOLEANS.get(value.lower())) is not None:
            return truth, all_of(f"ISLOGICAL({cell})", f"{cell}={literals.label(truth)}")
        moment: datetime | time
        if (seconds := time_seconds(value)) is not None:
            moment = time(seconds // 3600, seconds // 60 % 60, seconds % 60)
        elif _ISO_DAY.fullmatch(value):
            try:
                moment = datetime.fromisoformat(value)
            except ValueError:
                return None
        else:
            return None
        return literals.serial(moment), all_of(is_number, self._compared("=", moment))
