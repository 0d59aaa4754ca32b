"""One condition in words: `Wording(model, "en").sentence(condition)`.

    condition = NAME "is" values [ "*" | "(or missing)" | "(or new)" | "(or missing or new)" ]
    values    = span | "(" span { ", or" span } ")" | "missing" | "present" | "anything"
              | "impossible" | ["not"] VALUE | ("one of" | "none of") "(" VALUE { "," VALUE } ")"

A condition says all that it takes, so that a rule can be applied with no other rule at hand.
"""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from math import floor, inf, nextafter
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.decimals import FLOAT32_DIGITS, FLOAT64_DIGITS, Cut, cut_at, mostly_round
from treegen.ir.features import DAY, moment_at
from treegen.ir.trees import Ensemble, thresholds_of
from treegen.prose import literals
from treegen.prose.phrases import phrases_in


class Style(NamedTuple):
    """How all the limits of one column are put."""

    # "at most 4.5", "4 or less", "0", "after 2024-01-24" or "before 17:00:00"
    form: Literal["decimal", "whole", "zero_one", "day", "second"]
    digits: int | None = None  # limits are shortened for numbers of up to this many digits


class Words(NamedTuple):
    values: str  # what follows the column's name, as in "2 to 4"
    # The key of the phrase that adds the missing value or new categories, if they pass too.
    also: Literal["", "marked", "or_missing", "or_new", "or_missing_or_new"] = ""


class Wording:
    """Words the conditions of one model. If `exact`, no limit is rounded or shortened."""

    def __init__(self, model: Ensemble, lang: str = "en", *, exact: bool = False) -> None:
        self.model, self._exact = model, exact
        self.say = phrases_in(lang)
        self.names = [literals.name(feature.name) for feature in model.features]
        self._words: dict[Condition, Words] = {}
        self._sentences: dict[Condition, str] = {}
        self._limits: dict[tuple[int, float, bool], str] = {}
        self._styles: dict[int, Style] = {}
        self._cuts: dict[tuple[float, int | None], Cut] = {}

    def sentence(self, condition: Condition) -> str:
        """As in "calls is 2 to 4 (or missing)"."""
        text = self._sentences.get(condition)
        if text is None:
            text = self._sentences[condition] = self.about(condition.feature, self.test(condition))
        return text

    def about(self, feature: int, words: str) -> str:
        return self.say("condition", self.names[feature], words)

    def test(self, condition: Condition) -> str:
        """As in "2 to 4 (or missing)": what follows the feature's name."""
        values, also = self.words(condition)
        return self.say(also, values) if also else values

    def words(self, condition: Condition) -> Words:
        words = self._words.get(condition)
        if words is None:
            words = (
                self._ordered(condition) if isinstance(condition, Within) else self._set(condition)
            )
            self._words[condition] = words
        return words

    def notes(self, conditions: Iterable[Condition]) -> list[str]:
        """How to read these conditions, in two sentences at most."""
        say, conditions = self.say, list(conditions)
        if not conditions:
            return []
        marks = any(self.words(condition).also == "marked" for condition in conditions)
        ordered = [condition for condition in conditions if isinstance(condition, Within)]
        styles = set(map(self._style, {condition.feature for condition in ordered}))
        forms = {style.form for style in styles}
        clauses = [say(f"note_{form}") for form in ("whole", "zero_one") if form in forms]
        for digits in sorted({style.digits for style in styles if style.digits}):
            if any(self._cut(c.feature, t).digits == digits for c in ordered for t in c.thresholds):
                clauses.append(say("note_digits", digits))
                break
        notes = [say("note_marks" if marks else "note_no_marks")]
        if rounding := say.join("semicolon", clauses):
            notes.append(say("stop", rounding[0].upper() + rounding[1:]))
        return notes

    def needs_exact_limits(self, feature: int, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which values of a number column may not literally fit its limits as they are printed."""
        form, digits = self._style(feature)
        if form == "zero_one":
            return np.asarray((values != 0) & (values != 1))
        if form == "whole":
            return np.asarray(values != np.floor(values))
        if not digits:
            return np.zeros(len(values), bool)
        thresholds = sorted(self._thresholds[feature])
        printed = sorted(self._cut(feature, threshold).threshold for threshold in thresholds)
        return np.asarray(np.searchsorted(thresholds, values) != np.searchsorted(printed, values))

    def _set(self, condition: Among) -> Words:
        say, feature = self.say, self.model.features[condition.feature]
        codes, missing, known = condition.codes, condition.missing, len(feature.categories)
        can_be_new = feature.kind == "category"
        if condition.negated and not (can_be_new and self._names_the_rest(condition)):
            if not codes:
                return Words(say("anything" if missing else "present"))
            if can_be_new:  # "not" takes a new category by its own meaning
                values = self._listed(condition.feature, codes, "not", "none_of")
                return Words(values, self._also(condition, marks=True))
        if condition.negated:
            codes = frozenset(range(known)) - codes
        if not codes:
            return Words(say("missing" if missing else "impossible"))
        values = self._listed(condition.feature, codes, "equal", "one_of")
        if not (can_be_new and condition.negated):
            return Words(values, self._also(condition, marks=not can_be_new))
        if not missing:
            return Words(values, "or_new")
        return Words(values, "or_missing_or_new" if feature.had_missing else "marked")

    def _names_the_rest(self, condition: Among) -> bool:
        """Whether to name the categories that pass, in place of those that do not.

        A reader must then tell a new category from one that fails. A tree names the latter in
        its other rules, but a list may name them nowhere.
        """
        rest = len(self.model.features[condition.feature].categories) - len(condition.codes)
        is_shorter = 0 < rest <= len(condition.codes) + 1  # "not" counts as one more item
        return bool(condition.codes) and is_shorter and not self.model.is_list

    def _listed(self, feature: int, codes: frozenset[int], one: str, several: str) -> str:
        categories = self.model.features[feature].categories
        values = [self.say.value(categories[code]) for code in sorted(codes)]
        return self.say(several if values[1:] else one, self.say.join("comma", values))

    def _also(self, condition: Condition, marks: bool) -> Literal["", "marked", "or_missing"]:
        """Missing values get words where training had some, and else only a mark if one is true."""
        if not condition.missing:
            return ""
        had_missing = self.model.features[condition.feature].had_missing
        return "marked" if marks and not had_missing else "or_missing"

    def _ordered(self, condition: Within) -> Words:
        say = self.say
        if not condition.spans:
            return Words(say("missing" if condition.missing else "impossible"))
        if condition.spans[0] == (-inf, inf):
            return Words(say("anything" if condition.missing else "present"))
        if len(condition.spans) == 1:
            values = self._span(condition.feature, *condition.spans[0])
        else:
            spans = [self._span(condition.feature, *span) for span in condition.spans]
            values = say("any_span", say.join("or_span", spans))
        return Words(values, self._also(condition, marks=True))

    def _span(self, feature: int, low: float, high: float) -> str:
        say, form = self.say, self._style(feature).form
        if form == "zero_one":
            return say("equal", 0 if low == -inf else 1)
        if low == -inf or high == inf:
            return self._limit(feature, high, True) if low == -inf else self._limit(feature, low)
        if form == "whole":
            first, last = _whole(low + 1), _whole(high)
            return say("equal", first) if first == last else say("range", first, last)
        if form == "day":
            first, last = _day(low + 1), _day(high)
            return say("on", first) if first == last else say("range", first, last)
        # In a column of whole numbers, "is 3" would also take the fractions that round to 3.
        is_point = form == "decimal" and nextafter(low, inf) == high
        if is_point and not self.model.features[feature].whole:
            return say("equal", literals.decimal(Decimal(repr(high + 0.0))))
        return say("between", self._limit(feature, low), self._limit(feature, high, True))

    def _limit(self, feature: int, threshold: float, is_upper: bool = False) -> str:
        key = feature, threshold, is_upper
        if key not in self._limits:
            self._limits[key] = self._word_limit(*key)
        return self._limits[key]

    def _word_limit(self, feature: int, threshold: float, is_upper: bool) -> str:
        say, form = self.say, self._style(feature).form
        if form == "whole":
            key, end = ("or_less", threshold) if is_upper else ("or_more", threshold + 1)
            return say(key, _whole(end))
        if form == "day":
            return say("on_or_before" if is_upper else "after", _day(threshold))
        if form == "second":
            # Naming the next second is also right for times with a fraction of one.
            is_time = self.model.features[feature].kind == "time"
            moment = _clock(threshold + 1) if is_time else moment_at(threshold + 1)
            return say("before" if is_upper else "at_or_after", moment)
        number, inclusive, _ = self._cut(feature, threshold)
        upper, lower = ("at_most", "above") if inclusive else ("below", "at_least")
        return say(upper if is_upper else lower, literals.decimal(number))

    def _cut(self, feature: int, threshold: float) -> Cut:
        key = threshold, self._style(feature).digits
        if key not in self._cuts:
            self._cuts[key] = cut_at(*key)
        return self._cuts[key]

    def _style(self, position: int) -> Style:
        if position not in self._styles:
            self._styles[position] = self._choose_style(position)
        return self._styles[position]

    def _choose_style(self, position: int) -> Style:
        model, feature = self.model, self.model.features[position]
        thresholds = sorted(self._thresholds[position])
        if feature.in_seconds:
            end_days = feature.kind == "date" and all(t % DAY == DAY - 1 for t in thresholds)
            return Style("day" if end_days else "second")
        if self._exact:
            return Style("decimal")
        if feature.zero_one and thresholds == [0.5]:
            return Style("zero_one")
        if feature.whole and thresholds and all(t % 1 == 0.5 for t in thresholds):
            return Style("whole")
        if feature.float32 and mostly_round(thresholds):
            return Style("decimal", FLOAT32_DIGITS)
        # Boosting leaves noise in the last digit, as in 4.500000000000001. Any other single tree
        # may have been cut between two neighbouring floats, and keeps every digit.
        is_noisy = len(model.trees) > 1 or model.source.startswith("LightGBM")
        return Style("decimal", FLOAT64_DIGITS if is_noisy else None)

    def include(self, conditions: Iterable[Condition]) -> None:
        """Count these among the model's conditions in choosing styles. Call it before any other."""
        for condition in conditions:
            if isinstance(condition, Within):
                self._thresholds[condition.feature].update(condition.thresholds)

    @cached_property
    def _thresholds(self) -> defaultdict[int, set[float]]:
        return thresholds_of(self.model)


def _whole(number: float) -> str:
    return literals.decimal(Decimal(floor(number)))


def _day(seconds: float) -> str:
    return str(moment_at(seconds).date())


def _clock(seconds: float) -> str:
    """Unlike `datetime.time`, this can name the end of the day: 24:00:00."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"
