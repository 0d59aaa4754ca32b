"""A column of any type as the value that the model's tests compare: ir/inputs.py, in SQL.

    number    a double, which may be NaN          boolean   0 or 1
    date      a date or a timestamp               category  text under an exact collation,
    time      text, as HH:MM:SS                             or a double

A missing value is NULL, and one that cannot be read raises an error. Where the engine's own cast
raises it, and training saw no missing values, that cast is the whole reading.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from treegen.codegen.naming import comment_text
from treegen.codegen.sql import literals
from treegen.codegen.sql.dialect import Dialect
from treegen.ir.cells import LARGEST_EXACT
from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.features import Feature
from treegen.ir.inputs import loaded_forms, missing_numbers, missing_texts, padding
from treegen.ir.trees import Conjunction, Ensemble, Leaf

# Stands for a line break in a reading. A quoted name may hold a real one, but never this.
BREAK = "\0"
_WIDTH = 80

# With no backslashes, these mean the same to every engine.
_NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
_ISO_DATE = "^[0-9]{4}-(0[1-9]|1[0-2])-[0-9]{2}([T ][0-9:.]+Z?)?$"  # most casts drop an offset
_TIME = "^([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?$"

Arms = list[tuple[str, str]]  # of a CASE: each test, and its result


def readings(model: Ensemble, dialect: Dialect, columns: dict[int, str]) -> dict[int, str]:
    """The reading of each feature's quoted column."""
    tests: dict[int, list[Condition]] = defaultdict(list)
    for test in _tests(model):
        tests[test.feature].append(test)
    return {
        position: _Reader(dialect, model.features[position], column, tests[position]).read()
        for position, column in columns.items()
    }


def _tests(model: Ensemble) -> Iterator[Condition]:
    """For each split, enough conditions to show which values it tells apart."""
    for tree in model.trees:
        for node in tree.nodes:
            if isinstance(node, Conjunction):
                yield from node.tests
            elif not isinstance(node, Leaf):
                yield from map(node.condition, range(1, len(node.children)))
                if node.children[2:]:
                    yield node.condition(0)


def _case(arms: Arms, otherwise: str | None = None) -> str:
    lines = []
    for test, result in arms:
        gap = f"{BREAK}  " if len(test) + len(result) > _WIDTH else " "
        lines.append(f"  WHEN {test}{gap}THEN {result}")
    if otherwise:
        lines.append(f"  ELSE {otherwise}")
    return BREAK.join(["CASE", *(line.replace(BREAK, f"{BREAK}  ") for line in lines), "END"])


class _Reader:
    def __init__(
        self, dialect: Dialect, feature: Feature, column: str, tests: list[Condition]
    ) -> None:
        self._dialect = dialect
        self._feature = feature
        self._column = column
        self._tests = tests
        self._string = partial(literals.string, dialect)
        self._text = dialect.as_text.format(column)
        self._trimmed = f"TRIM({self._text})"
        self._word = dialect.lower.format(self._trimmed)
        self._is_text = dialect.is_text.format(column)
        self._is_typed = dialect.is_typed.format(column) or f"NOT {self._is_text}"
        self._parsed = dialect.text_as_double.format(column) or dialect.as_double.format(self._text)
        self._had_missing = feature.had_missing or bool(feature.spelling.missing)

    def read(self) -> str:
        feature = self._feature
        if feature.has_text:
            return self._category()
        read, literal = {
            "boolean": (self._boolean, literals.threshold),
            "date": (self._date, literals.timestamp),
            "time": (self._time, literals.time_of_day),
        }.get(feature.kind, (self._number, literals.threshold))
        value = read()
        for marker in missing_numbers(feature):
            value = f"NULLIF({value}, {literal(self._dialect, marker)})"
        return value

    def _number(self) -> str:
        dialect, arms = self._dialect, []
        value = dialect.as_double.format(self._column)
        if self._feature.spelling.decimal_comma:  # training took 1.250 for 1250
            has_point = f"{self._is_text} AND {self._text} LIKE '%.%'"
            arms.append((has_point, self._error("a number", dialect.as_double)))
        if dialect.casts_any_text:
            is_number = self._looks_like(dialect.is_number_text, _NUMBER, self._parsed)
            arms += (self._is_typed, value), (is_number, self._parsed)
            return _case([*arms, self._unreadable("a number", dialect.as_double)])
        if self._had_missing:
            is_text = dialect.is_plain_text.format(self._column) or self._is_text
            is_gap = f"{self._word}{BREAK}    IN ({self._missing_words()})"
            arms.append((f"{is_text} AND {is_gap}", "NULL"))
        if not dialect.casts_booleans and self._may_be_boolean():
            arms += (f"{self._text} = 'true'", "1"), (f"{self._text} = 'false'", "0")
            value = self._parsed
        return _case(arms, value) if arms else value

    def _may_be_boolean(self) -> bool:
        """Libraries cut a column of 0 and 1 at one of those, or halfway."""
        if self._feature.zero_one:
            return True
        cuts = (cut for test in self._tests if isinstance(test, Within) for cut in test.thresholds)
        return all(round(cut, 3) in (0, 0.5, 1) for cut in cuts)

    def _boolean(self) -> str:
        dialect, arms = self._dialect, []
        if dialect.is_boolean:
            value = dialect.boolean_value.format(self._column)
            arms.append((dialect.is_boolean.format(self._column), value))
        arms.append((f"{self._word} IN ('true', '1', '1.0')", "1"))
        arms.append((f"{self._word} IN ('false', '0', '0.0')", "0"))
        return _case([*arms, self._unreadable("a boolean", dialect.as_integer)])

    def _date(self) -> str:
        dialect = self._dialect
        as_utc = self._feature.spelling.zoned and dialect.as_utc
        if not (dialect.guesses_dates or self._had_missing or as_utc):
            return self._column
        value = (as_utc or dialect.as_timestamp).format(self._column)
        readable = self._looks_like(dialect.is_date_text, _ISO_DATE, value)
        if not dialect.is_date_text:
            readable = f"{self._is_typed} OR {readable}"
        # Some casts give NULL for 2024-02-31, so the error follows the cast.
        unreadable = self._unreadable("a date", dialect.as_timestamp)
        cases = f",{BREAK}".join([_case([(readable, value)]), _case([unreadable])])
        return f"COALESCE({BREAK}{cases}".replace(BREAK, f"{BREAK}  ") + f"{BREAK})"

    def _time(self) -> str:
        dialect, text = self._dialect, self._trimmed
        zero = f"CASE WHEN {text} LIKE '_:%' THEN '0' ELSE '' END"
        value = self._start(literals.joined(dialect, zero, text, "':00'"), 8)
        readable = self._looks_like(dialect.is_time_text, _TIME, value)
        return _case([(readable, value), self._unreadable("a time", dialect.as_text)])

    def _category(self) -> str:
        dialect, feature = self._dialect, self._feature
        tests = [test for test in self._tests if isinstance(test, Among)]
        codes = frozenset[int]().union(*(test.codes for test in tests))
        # Where every test treats a missing value as it does an unseen one, a blank can stay text.
        tells_missing = any(test.missing != test.negated for test in tests)
        blanks = self._writable(missing_texts(feature) if tells_missing else ())
        text = self._category_text([*(str(feature.categories[n]) for n in sorted(codes)), *blanks])
        arms: Arms = []
        if blanks:
            listed = ", ".join(map(self._string, blanks))
            arms.append((f"{dialect.exact.format(text)} IN ({listed})", "NULL"))
        if typed := self._typed_category(codes):
            return dialect.exact.format(_case([*arms, (self._is_text, text), *typed], self._text))
        if blanks == [""]:
            return f"NULLIF({dialect.exact.format(text)}, '')"
        return dialect.exact.format(_case(arms, text) if arms else text)

    def _category_text(self, wanted: list[str]) -> str:
        dialect, spaces = self._dialect, padding(self._feature)
        if spaces == " ":
            return dialect.trim_spaces.format(self._text)
        if spaces:
            return dialect.trim.format(self._text, self._string(spaces))
        listed = ", ".join(self._string(text) for text in wanted if not text.endswith(" "))
        return (listed and dialect.unpadded.format(self._column, listed)) or self._text

    def _typed_category(self, tested: frozenset[int]) -> Arms:
        """From a value that a loader has typed back to its category.

        A category that no test names is left out, as it goes where an unseen one does.
        """
        dialect, feature, text = self._dialect, self._feature, self._text
        forms = loaded_forms(feature)
        ambiguous = self._error("one category", dialect.as_text)

        def category(code: int | None) -> str:
            return ambiguous if code is None else self._string(str(feature.categories[code]))

        def matters(code: int | None) -> bool:
            return code is None or code in tested

        arms: Arms = []
        for truth, code in forms.booleans.items():
            if not matters(code):
                continue
            if not dialect.integer_booleans:
                arms.append((f"{text} = '{str(truth).lower()}'", category(code)))
            elif truth not in forms.numbers:
                arms.append((f"{self._parsed} = {int(truth)}", category(code)))
        for seconds, code in forms.times.items():
            if matters(code):
                time = literals.time_of_day(dialect, seconds)
                arms.append((f"{self._start(text, 8)} = {time}", category(code)))
        if any(re.fullmatch(r"\d{4}-\d\d-\d\d", str(feature.categories[n])) for n in tested):
            arms.append((f"{text} LIKE '____-__-__ 00:00:00%'", self._start(text, 10)))
        numbers = {number: code for number, code in forms.numbers.items() if matters(code)}
        markers = missing_numbers(feature)
        if not numbers and not markers:
            return arms
        number = self._parsed
        if dialect.is_nan:
            arms.append((dialect.is_nan.format(number), "NULL"))
        if any(abs(x) >= LARGEST_EXACT for x in numbers):  # only an integer type has all the digits
            is_rounded = f"({text} LIKE '%.%' OR LOWER({text}) LIKE '%e%')"
            is_large = f"ABS({number}) >= {LARGEST_EXACT}"
            arms += (f"{is_large} AND {is_rounded}", ambiguous), (is_large, text)
        results = {x: category(code) for x, code in numbers.items() if abs(x) < LARGEST_EXACT}
        results |= {x: "NULL" for x in markers if x not in forms.numbers}
        for x, result in results.items():
            if result != self._string(str(int(x))):  # the last arm writes those
                arms.append((f"{number} = {literals.threshold(dialect, x)}", result))
        whole = dialect.as_integer.format(number)
        return [*arms, (f"{number} = {whole}", dialect.as_text.format(whole))]

    def _start(self, text: str, length: int) -> str:
        return f"{self._dialect.substring}({text}, 1, {length})"

    def _looks_like(self, test: str, pattern: str, value: str) -> str:
        """The dialect's own `test` of the column's text or, if it has none, the `pattern`."""
        if test:
            return test.format(self._column, self._trimmed, value)
        return self._dialect.matches.format(self._trimmed, self._string(pattern))

    def _unreadable(self, kind: str, cast: str) -> tuple[str, str]:
        """The last arm of a CASE: an error, unless the value is missing."""
        is_present = f"{self._word}{BREAK}    NOT IN ({self._missing_words()})"
        return is_present, self._error(kind, cast)

    def _missing_words(self) -> str:
        return ", ".join(map(self._string, self._writable(missing_texts(self._feature))))

    def _writable(self, texts: tuple[str, ...]) -> list[str]:
        """Oracle has no empty text: it is NULL already."""
        bad = self._dialect.bad_text
        return [text for text in texts if text or not (bad and re.search(bad, text))]

    def _error(self, kind: str, cast: str) -> str:
        dialect = self._dialect
        message = self._string(f"cannot read {comment_text(self._feature.name)} as {kind}:")
        error = dialect.error.format(message, self._text)
        if not dialect.error_has_type:
            return error
        text = dialect.as_text.format(error)  # every type can be cast from text
        return text if cast == dialect.as_text else cast.format(text)
