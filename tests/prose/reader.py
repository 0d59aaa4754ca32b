"""A literal-minded reader of the English rules. It knows the text, and nothing of the model."""

import ast
import math
import operator
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
RULE = re.compile(
    r"(?:Tree (\d+), r|R)ule ([-\d, ]+): (?:(ELSE )?IF (.*) THEN|(OTHERWISE)) (.*?)(?:   \(.*)?"
)
UNLESS = re.compile(r"rule (\d+) does not fit|none of rules ([-\d, ]+) fits")
ALSO = re.compile(r"(.*?)( \*| \(or missing\)| \(or new\)| \(or missing or new\))?")
N, DAY = r"(-?[\d,]*\d(?:\.\d+)?(?:e[-+]\d+)?)", r"(\d{4}-\d\d-\d\d)"
TIME = r"((?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)"
COMPARISONS = {
    "at most": operator.le,
    "on or before": operator.le,
    "below": operator.lt,
    "before": operator.lt,
    "above": operator.gt,
    "after": operator.gt,
    "at least": operator.ge,
    "at or after": operator.ge,
    "on": operator.eq,
}
FUNCTIONS = {"exp": math.exp, "log1p": math.log1p, "max": max, "abs": abs}


class Printed(NamedTuple):
    ids: list
    follows: bool  # it starts with ELSE or OTHERWISE
    tests: dict
    unless: list  # ids of rules that must not fit
    outcome: str


def number(text):
    return float(text.replace(",", ""))


def ids_in(text):
    runs = [[int(end) for end in run.split("-")] for run in text.split(", ")]
    return [i for run in runs for i in range(run[0], run[-1] + 1)]


def spelt(label):
    """A label as the reader reports it."""
    return str(label).lower() if isinstance(label, bool) else str(label)


class Scores(dict):
    """Values by name. A score that no rule has added to has its starting value."""

    def __init__(self, reader, start):
        self.reader, self.start, self.divisor = reader, start, 1

    def divide(self, divisor):
        self.divisor = divisor
        self.update({name: value / divisor for name, value in self.items()})

    def __missing__(self, name):
        if name == "the score":
            return self["score"]
        if name.startswith("the score of "):
            return self[self.reader._score_of(name.removeprefix("the score of "))]
        if not name.startswith("score"):
            raise KeyError(name)
        return self.start(name) / self.divisor


class Reader:
    """`categorical` names the columns that hold categories, as the reader's own table shows."""

    def __init__(self, text, categorical=()):
        self.categorical, self.strings = set(categorical), []
        unwrapped = re.sub(r"(?<!\n)\n(?!\n) *", " ", text.strip())
        paragraphs = QUOTED.sub(self._set_aside, unwrapped).split("\n\n")
        self.intro = next((p for p in paragraphs if p.startswith("Start ")), "")
        self.note = next((p for p in paragraphs if p.startswith("Note: ")), "")
        self.stand_alone = any(p.startswith("Each rule stands alone") for p in paragraphs)
        self.has_flags = "any number above 0.5 counts as 1" in self.note
        self.trees = defaultdict(list)
        for match in filter(None, map(RULE.fullmatch, paragraphs)):
            tree, ids, is_else, premise, is_otherwise, outcome = match.groups()
            parts = [] if premise in (None, "true") else premise.split(" AND ")
            unless = UNLESS.fullmatch(parts[-1]) if parts else None
            pairs = (part.split(" is ", 1) for part in (parts[:-1] if unless else parts))
            tests = {self._text(name): test for name, test in pairs}
            earlier = ids_in(unless[1] or unless[2]) if unless else []
            rule = Printed(ids_in(ids), bool(is_else or is_otherwise), tests, earlier, outcome)
            self.trees[int(tree or 1)].append(rule)
        digits = re.search(r"numbers of up to (\d+) digits", self.note)
        self.digits = digits and int(digits[1])
        self.known = self._known_categories()

    def rules(self, row):
        """For each tree, the ids and outcome of the rule that the text leads to."""
        found = []
        for rules in self.trees.values():
            passing = [r for r in rules if all(self._fits(*t, row[t[0]]) for t in r.tests.items())]
            passing_ids = {rule.ids[0] for rule in passing}
            fitting = [
                rule
                for place, rule in enumerate(passing)
                if not (rule.follows and place) and passing_ids.isdisjoint(rule.unless)
            ]
            assert len({r.outcome for r in fitting} if self.stand_alone else fitting) == 1, fitting
            found.append(([i for rule in fitting for i in rule.ids], fitting[0].outcome))
        return found

    def predict(self, row):
        outcomes = [outcome for _, outcome in self.rules(row)]
        if not self.intro:
            return self._text(outcomes[0].split(" is ", 1)[1].removeprefix("about "))
        values = self.values(outcomes)
        result = re.search(r"Then .*? is (.*)\.$", self.intro)[1]
        if cut := re.fullmatch(rf"(\S+) if (.*) is (.*) {N}, and otherwise (.*)", result):
            wins = COMPARISONS[cut[3]](values[cut[2]], number(cut[4]))
            result = cut[1] if wins else cut[5]
        if among := re.search(r"highest score among (.*) \(in a tie", result):
            result = max(among[1].split(", "), key=lambda c: values[self._score_of(c)])
        elif among := re.search(r"highest of (.*) \(in a tie", result):
            pairs = [pair.split(" for ") for pair in among[1].split(", ")]
            result = max(pairs, key=lambda pair: values[pair[0]])[1]
        return (
            str(values[result]) if result == "the score" or result in values else self._text(result)
        )

    def values(self, outcomes):
        """The scores of an ensemble, and all that the opening paragraph works out from them."""
        start = re.search(r" at (.*?) and apply ", self.intro)[1]
        starts = {self._score_of(who): n for n, who in re.findall(rf"{N} for ([^, ]+)", start)}
        scores = Scores(self, lambda name: number(starts.get(name, start)))
        for amount, who in re.findall(rf"{N} to (?:class |the )?([^, ]+)", " ".join(outcomes)):
            scores[self._score_of(who)] += number(amount)
        if divisor := re.search(rf"Divide by {N}", self.intro):
            scores.divide(number(divisor[1]))
        functions = dict(FUNCTIONS)
        for name, points in re.findall(r"(curve_\d+) joins [^:]*: (.*?\))\. ", self.intro):
            xs, ys = zip(*ast.literal_eval(points), strict=True)
            functions[name] = lambda x, xs=xs, ys=ys: np.interp(x, xs, ys)
        if steps := re.search(r"Work out (.*?)\. ", self.intro):
            for name, formula in (step.split(" = ") for step in steps[1].split("; ")):
                scores[name] = eval(formula, functions, scores)
        return scores

    def _score_of(self, who):
        return who if who.startswith("score") else f"score of {self._text(who)}"

    def _set_aside(self, match):
        self.strings.append(ast.literal_eval(match[0]))
        return f"\0{len(self.strings) - 1}"

    def _text(self, word):
        return self.strings[int(word[1:])] if word.startswith("\0") else word

    def _values(self, test):
        return {self._text(word) for word in re.findall(r"\0\d+|true|false|-?\d[\d.]*", test)}

    def _known_categories(self):
        """Any category that the page does not name is taken for a new one."""
        known = defaultdict(set)
        for rule in (rule for rules in self.trees.values() for rule in rules):
            for name, test in rule.tests.items():
                known[name] |= self._values(test)
        return known

    def _fits(self, name, test, value):
        test, also = ALSO.fullmatch(test).groups("")
        if also == " *":
            assert "marked * also takes a missing value or a category that training" in self.note
            also = "missing or new"
        if pd.isna(value):
            return test in ("missing", "anything") or "missing" in also
        if test in ("missing", "impossible", "present", "anything"):
            return test in ("present", "anything")
        if name in self.categorical and spelt(value) not in self.known[name] and "new" in also:
            return True
        if name in self.categorical or isinstance(value, bool):
            return (spelt(value) in self._values(test)) != test.startswith(("not ", "none of "))
        return any(
            all(self._within(limit, value) for limit in span.split(" and "))
            for span in test.strip("()").split(", or ")
        )

    def _within(self, limit, value):
        words = "|".join(COMPARISONS)
        if m := re.fullmatch(f"({words}) {TIME}", limit):
            return COMPARISONS[m[1]](str(value), m[2])
        if m := re.fullmatch(f"({words}) {DAY}", limit):
            return COMPARISONS[m[1]](value.date().isoformat(), m[2])
        if m := re.fullmatch(f"{DAY} to {DAY}", limit):
            return m[1] <= value.date().isoformat() <= m[2]
        if m := re.fullmatch(f"({words}) {N}", limit):
            return COMPARISONS[m[1]](value, number(m[2]))
        if limit in ("0", "1") and self.has_flags:
            return (value > 0.5) == (limit == "1")
        assert "take the nearest whole number (4.5 counts as 4)" in self.note
        whole = math.floor(value) + (value > math.floor(value) + 0.5)
        low, rest, high = re.fullmatch(f"{N}( or less| or more| to {N})?", limit).groups()
        if rest in (" or less", " or more"):
            return whole <= number(low) if rest == " or less" else whole >= number(low)
        return number(low) <= whole <= number(high or low)
