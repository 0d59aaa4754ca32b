"""Conditions as SQL that is true for exactly the values that pass. NULL counts as false."""

import sys
from collections.abc import Mapping
from math import inf, isnan

from treegen.codegen.naming import comment_text, identifiers
from treegen.codegen.sql import literals
from treegen.codegen.sql.dialect import Dialect
from treegen.codegen.thresholds import Bound, bound
from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble

_FAR = 1e308  # stands in for a missing number; not every engine has an infinity
_ALWAYS, _NEVER = "1 = 1", "1 = 0"


class Conditions:
    """Writes tests on `values`, which has SQL for each feature as readings.py gives it.

    With `fill`, a number is tested in a copy that has its missing values moved to one end, so
    that each test is one comparison. The caller must then provide the columns in `filled`.
    """

    def __init__(
        self, model: Ensemble, dialect: Dialect, values: Mapping[int, str], *, fill: bool
    ) -> None:
        self.dialect = dialect
        self.filled: dict[str, str] = {}  # name -> expression
        self.unfilled: set[int] = set()  # the features that some test reads as they are
        self._features = model.features
        self._values = values
        self._fill = fill
        names = (model.features[position].name for position in values)
        self._stems = dict(zip(values, identifiers(names, ascii_only=True), strict=True))

    def test(self, condition: Condition, may_be_missing: bool = True) -> str:
        """`may_be_missing` is False if earlier tests have taken every missing value."""
        position = condition.feature
        if isinstance(condition, Within) and (column := self._filled_column(condition)):
            return self._within(column, condition)
        self.unfilled.add(position)
        value, feature = self._values[position], self._features[position]
        if isinstance(condition, Among):
            test = self._among(value, condition)
        else:
            test = self._within(value, condition)
        if not may_be_missing or test == (_ALWAYS if condition.missing else _NEVER):
            return test
        dialect = self.dialect
        can_be_nan = dialect.is_nan and feature.kind in ("number", "category")
        guard_nan = can_be_nan and not feature.has_text and self._misroutes_nan(condition)
        if condition.missing:
            tests = [f"{value} IS NULL"] if test == _NEVER else [test, f"{value} IS NULL"]
            return " OR ".join([*tests, dialect.is_nan.format(value)] if guard_nan else tests)
        if test == _ALWAYS:
            test = f"{value} IS NOT NULL"
        return all_of([test, dialect.not_nan.format(value)]) if guard_nan else test

    def notes(self, condition: Condition) -> list[str]:
        """For a reader: "tenure < 16" where the test must say 15.99999952316284."""
        feature = self._features[condition.feature]
        if not (feature.whole and feature.kind == "number" and isinstance(condition, Within)):
            return []
        bounds = (each for span in condition.spans for each in self._bounds(feature, span))
        return [f"{comment_text(feature.name)} {each.note}" for each in bounds if each.note]

    def _misroutes_nan(self, condition: Condition) -> bool:
        """Whether the bare test's answer for NaN is not the condition's for a missing value."""
        if isinstance(condition, Among):
            passes = condition.negated
        elif isnan(self.dialect.nan_compares_as):
            passes = bool(condition.spans) and not condition.thresholds
        else:
            passes = condition.holds(self.dialect.nan_compares_as)
        return passes != condition.missing

    def _filled_column(self, condition: Within) -> str | None:
        position = condition.feature
        if not self._fill or self._features[position].kind != "number":
            return None
        if any(abs(threshold) >= _FAR for threshold in condition.thresholds):
            return None
        for end, filler in ("low", -_FAR), ("high", _FAR):
            if condition.holds(filler) == condition.missing:
                name = f"{self._stems[position]}_{end}"
                if name not in self.filled:
                    self.filled[name] = self._with_filler(self._values[position], filler)
                return name
        return None

    def _with_filler(self, value: str, filler: float) -> str:
        dialect, literal = self.dialect, literals.double(self.dialect, filler)
        if not dialect.is_nan or dialect.nan_compares_as > filler > 0:
            return f"COALESCE({value}, {literal})"
        return f"CASE WHEN {dialect.not_nan.format(value)} THEN {value} ELSE {literal} END"

    def _within(self, value: str, condition: Within) -> str:
        feature = self._features[condition.feature]
        literal = {"date": literals.moment, "time": literals.time_of_day}.get(
            feature.kind, literals.threshold
        )
        spans = (
            " AND ".join(
                f"{value} {each.operator} {literal(self.dialect, each.value)}"
                for each in self._bounds(feature, span)
            )
            for span in condition.spans
        )
        return " OR ".join(span or _ALWAYS for span in spans) or _NEVER

    def _bounds(self, feature: Feature, span: tuple[float, float]) -> list[Bound]:
        bounds = []
        for threshold, above in zip(span, (True, False), strict=True):
            if not self.dialect.subnormals and -sys.float_info.min < threshold < 0:
                # The engine would read it as 0, and holds no number between the two.
                bounds.append(Bound(">=" if above else "<", 0.0))
            elif abs(threshold) != inf:
                bounds.append(bound(feature, threshold, above))
        return bounds

    def _among(self, value: str, condition: Among) -> str:
        dialect, feature = self.dialect, self._features[condition.feature]
        codes, negated = sorted(condition.codes), condition.negated
        if feature.kind == "boolean":
            items, negated = [str(code) for code in (0, 1) if condition.holds(code)], False
        elif feature.has_text:
            items = [literals.label(dialect, feature.categories[code]) for code in codes]
        else:
            # Not `threshold`: an IN list of mixed types may be compared as decimals.
            items = [literals.double(dialect, float(feature.categories[code])) for code in codes]
        single, several, joint = ("<>", "NOT IN", " AND ") if negated else ("=", "IN", " OR ")
        size = dialect.list_items
        lists = (items[start : start + size] for start in range(0, len(items), size))
        return joint.join(
            f"{value} {several} ({', '.join(some)})" if some[1:] else f"{value} {single} {some[0]}"
            for some in lists
        ) or (_ALWAYS if negated else _NEVER)


def all_of(tests: list[str]) -> str:
    if len(tests) == 1:
        return tests[0]
    return " AND ".join(f"({test})" if " OR " in test else test for test in tests)
