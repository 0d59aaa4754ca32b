"""One condition in words."""

from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal
from math import floor, inf

from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.trees import Ensemble
from treegen.prose import literals
from treegen.prose.cuts import FLOAT32_DIGITS, FLOAT64_DIGITS, Cut, cut_at
from treegen.prose.gaps import Gaps
from treegen.prose.phrases import phrases_in

_DAY = 86_400
_HALF = Decimal("0.5")


class Wording:
    """Words the conditions of one model, and remembers what the closing note must explain."""

    def __init__(self, model: Ensemble, lang: str) -> None:
        self.model = model
        self.say = phrases_in(lang)
        self.gaps = Gaps(model)
        self.names = [literals.name(feature.name) for feature in model.features]
        self.named: defaultdict[int, set[int]] = defaultdict(set)  # categories, by feature
        self._rounds = False  # whether a limit was put in whole numbers
        self._digits: set[int] = set()  # `Cut.digits` of the limits that were shortened
        self._sentences: dict[Condition, str] = {}
        self._limits: dict[tuple[int, float], tuple[str, str, int | None]] = {}

    def sentence(self, condition: Condition) -> str:
        """As in "calls is 2 to 4"."""
        text = self._sentences.get(condition)
        if text is None:
            text = self.say("condition", self.names[condition.feature], self.test(condition))
            self._sentences[condition] = text
        return text

    def test(self, condition: Condition) -> str:
        """As in "2 to 4": what follows the feature's name."""
        say, stated = self.say, condition.feature in self.gaps.stated
        values = self._spans(condition) if isinstance(condition, Within) else self._set(condition)
        if not values:
            return say("missing" if condition.missing else "impossible")
        if not condition.missing:
            return values
        if values == say("present"):
            return say("anything")
        return say("or_missing", values) if stated else values

    def caveats(self) -> list[str]:
        """How to read the limits that have been worded so far."""
        found = [self.say("note_whole")] * self._rounds
        return found + [self.say("note_digits", digits) for digits in sorted(self._digits)[:1]]

    def _set(self, condition: Among) -> str:
        say, feature = self.say, self.model.features[condition.feature]
        codes, negated, known = condition.codes, condition.negated, len(feature.categories)
        if len(codes) == known and feature.kind == "category":
            return say("new_category" if negated else "known_category")
        # The shorter side, counting a "not" as one more item and avoiding it in a tie.
        excluded = len(codes) if negated else known - len(codes)
        if negated != (not excluded or excluded + 1 < known - excluded):
            codes, negated = frozenset(range(known)) - codes, not negated
        if not codes:
            return say("present") if negated else ""
        self.named[condition.feature] |= codes
        values = [say.value(feature.categories[code]) for code in sorted(codes)]
        if not negated:
            return say("one_of", say.series("or", values))
        if len(values) > 2:
            return say("none_of", say.join("comma", values))
        return say("not" if len(values) == 1 else "neither", *values)

    def _spans(self, condition: Within) -> str:
        is_date = self.model.features[condition.feature].kind == "date"
        parts = []
        for low, high in condition.spans:
            if (low, high) == (-inf, inf):
                return self.say("present")
            parts.append(
                self._period(low, high) if is_date else self._range(condition.feature, low, high)
            )
        return self.say.join("or_span", parts)

    def _range(self, feature: int, low: float, high: float) -> str:
        if low == -inf:
            return self._limit(feature, high)[0]
        _, lower, before = self._limit(feature, low)
        if high == inf:
            return lower
        upper, _, last = self._limit(feature, high)
        if before is None or last is None:
            return self.say("between" if before == last else "between_mixed", lower, upper)
        ends = [literals.decimal(Decimal(end)) for end in (before + 1, last)]
        return self.say("whole_one" if before + 1 == last else "whole_range", *ends)

    def _limit(self, feature: int, threshold: float) -> tuple[str, str, int | None]:
        """Words for the values up to a threshold and for those past it.

        If they speak of whole numbers, the last that is within the threshold comes third.
        """
        key = feature, threshold
        if key not in self._limits:
            say, (number, inclusive, _) = self.say, self._cut(feature, threshold)
            if self.model.features[feature].whole and inclusive and number - floor(number) == _HALF:
                self._rounds, last = True, floor(number)
                ends = [literals.decimal(Decimal(end)) for end in (last, last + 1)]
                self._limits[key] = say("or_less", ends[0]), say("or_more", ends[1]), last
            else:
                text = literals.decimal(number)
                within, past = ("at_most", "above") if inclusive else ("below", "at_least")
                self._limits[key] = say(within, text), say(past, text), None
        return self._limits[key]

    def _cut(self, feature: int, threshold: float) -> Cut:
        # Boosting leaves noise in the last digit, as in 4.500000000000001. Any other single tree
        # may have been cut between two neighbouring floats, and keeps every digit.
        is_noisy = len(self.model.trees) > 1 or self.model.source.startswith("LightGBM")
        digits = FLOAT64_DIGITS if is_noisy else None
        cut = cut_at(threshold, FLOAT32_DIGITS if self.model.features[feature].float32 else digits)
        if cut.digits:
            self._digits.add(cut.digits)
        return cut

    def _period(self, low: float, high: float) -> str:
        say = self.say
        if low == -inf:
            return self._moment(high, "on_or_before", "before")
        if high == inf:
            return self._moment(low, "after", "at_or_after")
        if _ends_day(low) and _ends_day(high):
            key = "on" if high - low == _DAY else "day_range"
            return say(key, _time(low + 1).date(), _time(high).date())
        return say("between", self._period(low, inf), self._period(-inf, high))

    def _moment(self, threshold: float, day_key: str, time_key: str) -> str:
        if _ends_day(threshold):
            return self.say(day_key, _time(threshold).date())
        # Naming the next second is also right for times with a fraction of one.
        return self.say(time_key, _time(threshold + 1))


def _ends_day(seconds: float) -> bool:
    return seconds % _DAY == _DAY - 1


def _time(seconds: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=seconds)
