"""Conditions as SQL that is true for exactly the values that pass. NULL counts as false."""

from collections.abc import Mapping
from math import inf, isnan

from treegen.codegen.naming import identifiers
from treegen.codegen.sql import literals
from treegen.codegen.sql.dialects import Dialect
from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble

_FAR = 1e308  # stands in for a missing number; not every engine has an infinity
_ALWAYS, _NEVER = "1 = 1", "1 = 0"
_TRUTHS = {word: word[0] in "yt" for word in ("no", "n", "false", "f", "yes", "y", "true", "t")}


class Conditions:
    """Writes tests on the table's columns or, with `prepare`, on inputs worked out once.

    A prepared number has its missing values moved to one end, so that a test is one comparison.
    """

    def __init__(
        self, model: Ensemble, dialect: Dialect, columns: Mapping[int, str], prepare: bool
    ) -> None:
        self.dialect = dialect
        self.inputs: dict[str, str] = {}  # name -> expression, for those that tests have used
        self._features = model.features
        self._columns = columns
        self._prepare = prepare
        self._as_double = dialect.as_double
        self._guard_uncast = dialect.cast_numbers or dialect.loose_types
        self._may_misread = dialect.loose_types and not prepare  # so a cast always needs a guard
        if prepare and dialect.loose_types:
            present, number = dialect.not_nan.format("{0}"), dialect.as_double.format("{0}")
            self._as_double = f"CASE WHEN {present} THEN {number} END"
        names = (model.features[position].name for position in columns)
        self._stems = dict(zip(columns, identifiers(names, ascii_only=True), strict=True))

    def test(self, condition: Condition, gaps: bool = True) -> str:
        """`gaps` is whether a missing value can get as far as this test."""
        if isinstance(condition, Among):
            return self._among(condition, gaps)
        if self._features[condition.feature].kind == "date":
            column = self._input(condition.feature, self.dialect.as_time)
            test = self._spans(column, condition)
            return self._guard(column, test, condition.missing if gaps else None, None)
        return self._number(condition, gaps)

    def _input(self, position: int, reading: str, suffix: str = "value") -> str:
        """The column as `reading` reads it."""
        if not self._prepare:
            return reading.format(self._columns[position])
        name = f"{self._stems[position]}_{suffix}"
        if name not in self.inputs:
            self.inputs[name] = reading.format(self._columns[position])
        return name

    def _number(self, condition: Within, gaps: bool) -> str:
        dialect, position = self.dialect, condition.feature
        cuts = [t for span in condition.spans for t in span if abs(t) != inf]
        if self._prepare and all(abs(t) < _FAR for t in cuts):
            for end, fill in ("low", -_FAR), ("high", _FAR):
                if condition.holds(fill) == condition.missing:
                    return self._spans(self._input(position, self._filled(fill), end), condition)
        # A cut at 0, 0.5 or 1 may be on a boolean column. Past 2^53, an integer must be rounded.
        cast = self._prepare or dialect.cast_numbers or any(abs(t) >= 2**53 for t in cuts)
        if not dialect.loose_types:
            cast = cast or not cuts or any(round(t, 3) in (0, 0.5, 1) for t in cuts)
        column = self._input(position, self._as_double if cast else "{}")
        if cast and self._may_misread:
            nan_passes = not condition.missing
        elif isnan(dialect.nan_compares_as):
            nan_passes = bool(condition.spans) and not cuts
        else:
            nan_passes = condition.holds(dialect.nan_compares_as)
        cut = "CAST({} AS REAL)" if dialect.loose_types and not cast else "{}"
        test = self._spans(column, condition, cut)
        if self._guard_uncast and not self._prepare:
            column = self._columns[position]
        return self._guard(column, test, condition.missing if gaps else None, nan_passes)

    def _filled(self, fill: float) -> str:
        """A reading that gives `fill` for a missing number."""
        dialect = self.dialect
        number, literal = dialect.as_double.format("{0}"), literals.double(dialect, fill)
        if not dialect.is_nan or (dialect.nan_compares_as > fill > 0 and not dialect.loose_types):
            return f"COALESCE({number}, {literal})"
        present = dialect.not_nan.format("{0}" if self._guard_uncast else number)
        return f"CASE WHEN {present} THEN {number} ELSE {literal} END"

    def _spans(self, column: str, condition: Within, cut: str = "{}") -> str:
        dated = self._features[condition.feature].kind == "date"
        # A date is rounded down to its second, so it is at most t if it is before t + 1.
        above, below = (">=", "<") if dated else (">", "<=")
        tests = []
        for span in condition.spans:
            bounds = [
                f"{column} {operator} {cut.format(self._cut(t, dated))}"
                for operator, t in zip((above, below), span, strict=True)
                if abs(t) != inf
            ]
            tests.append(" AND ".join(bounds) or _ALWAYS)
        return " OR ".join(tests) or _NEVER

    def _cut(self, t: float, dated: bool) -> str:
        return literals.moment(self.dialect, t + 1) if dated else literals.double(self.dialect, t)

    def _among(self, condition: Among, gaps: bool) -> str:
        feature, codes = self._features[condition.feature], condition.codes
        negated = condition.negated
        if feature.kind == "boolean" and negated != condition.missing:
            # So that anything but true and false, such as '', goes with the missing values.
            codes, negated = frozenset({0, 1}) - codes, condition.missing
        reading, values = self._categories(feature, sorted(codes))
        column = self._input(condition.feature, reading)
        single, several, joint = ("<>", "NOT IN", " AND ") if negated else ("=", "IN", " OR ")
        size = self.dialect.list_items
        lists = (values[start : start + size] for start in range(0, len(values), size))
        test = joint.join(
            f"{column} {several} ({', '.join(some)})"
            if some[1:]
            else f"{column} {single} {some[0]}"
            for some in lists
        ) or (_ALWAYS if negated else _NEVER)
        numeric = not isinstance(feature.categories[0], str | bool)
        missing = condition.missing if gaps else None
        if not self._prepare and (self._guard_uncast or not numeric):
            column = self._columns[condition.feature]
        nan_passes = not missing if self._may_misread else negated
        return self._guard(column, test, missing, nan_passes if numeric else None)

    def _categories(self, feature: Feature, codes: list[int]) -> tuple[str, list[str]]:
        """How to read the column, and the literals to compare it with."""
        dialect = self.dialect
        if feature.kind == "boolean":
            return dialect.as_flag, [flag for code in codes for flag in dialect.flags[code]]
        labels = [feature.categories[code] for code in codes]
        if not isinstance(feature.categories[0], str):
            return self._as_double, [literals.double(dialect, float(x)) for x in labels]
        values = [literals.label(dialect, text) for text in labels]
        reading = dialect.as_text
        if dialect.as_yes_no and (words := _no_and_yes(feature)):
            reading = dialect.as_yes_no.format("{0}", *(literals.label(dialect, x) for x in words))
        return reading, [first + dialect.collation for first in values[:1]] + values[1:]

    def _guard(self, column: str, test: str, missing: bool | None, nan_passes: bool | None) -> str:
        """Make a test on present values give `missing` for NULL and NaN.

        `missing` is None if they cannot occur; `nan_passes` is None if NaN cannot.
        """
        if missing is None or test == (_ALWAYS if missing else _NEVER):
            return test
        fix_nan = self.dialect.is_nan and nan_passes not in (None, missing)
        if missing:
            tests = [test] * (test != _NEVER) + [f"{column} IS NULL"]
            return " OR ".join(tests + [self.dialect.is_nan.format(column)] * bool(fix_nan))
        if test == _ALWAYS:
            test = f"{column} IS NOT NULL"
        return all_of([test, self.dialect.not_nan.format(column)]) if fix_nan else test


def _no_and_yes(feature: Feature) -> tuple[str, str] | None:
    """The categories that mean false and true, if that is all they are."""
    words = {_TRUTHS.get(str(label).lower()): str(label) for label in feature.categories[:3]}
    if None in words or len(words) < len(feature.categories):
        return None
    return words.get(False, "false"), words.get(True, "true")


def all_of(tests: list[str]) -> str:
    if len(tests) == 1:
        return tests[0]
    return " AND ".join(f"({test})" if " OR " in test else test for test in tests)
