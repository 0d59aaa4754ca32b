"""Where two trees or lists give different labels, over every possible row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from math import inf, nextafter
from typing import NamedTuple

from treegen.ir.conditions import Among, Condition, Within, both, either
from treegen.ir.features import Feature, Label, Spelling
from treegen.ir.inputs import missing_numbers, missing_texts
from treegen.ir.rules import rules_of
from treegen.ir.trees import Ensemble
from treegen.rewrite.boxes import MISSING, Box, BoxIndex, SearchLimitError, Space, bits, overlap
from treegen.rewrite.reachability import RuleBoxes

MOST_CHANGES = 20


class NotComparable(Exception):
    """The models cannot be compared on every possible row, for the reason given."""


class Change(NamedTuple):
    """Every row that passes the tests gets `old` from one model and `new` from the other."""

    tests: tuple[Condition, ...]
    old: Label
    new: Label
    example: dict[int, float]  # one such row, encoded


class Changes(NamedTuple):
    features: tuple[Feature, ...]  # of both models; the tests refer to these
    found: tuple[Change, ...]
    complete: bool  # False if the models also differ on rows that no change found describes


def changes_between(old: Ensemble, new: Ensemble) -> Changes:
    """Columns are matched by name, and labels by value."""
    if len(old.trees) > 1 or len(new.trees) > 1:
        raise NotComparable("one of the models is an ensemble")
    try:
        return _changes(old, new)
    except SearchLimitError as error:
        raise NotComparable(str(error)) from None


def _changes(old: Ensemble, new: Ensemble) -> Changes:
    features = _shared_features(old, new)
    tests = [_tests_over(features, model) for model in (old, new)]
    space = Space(features, chain.from_iterable(chain.from_iterable(tests)))
    before, after = (_Labeller(space, *pair) for pair in zip((old, new), tests, strict=True))
    described = BoxIndex(space)
    found: list[Change] = []
    for region, first, second in _differing(before, after):
        while (piece := next(described.remainder(region, described.all), None)) is not None:
            if len(found) == MOST_CHANGES:
                return Changes(features, tuple(found), complete=False)
            box = _expanded(space, piece, ((before, first), (after, second)))
            described.add(box)
            found.append(Change(space.tests(box), first, second, space.example(piece)))
    return Changes(features, tuple(found), complete=True)


class _Labeller(RuleBoxes):
    def __init__(self, space: Space, model: Ensemble, tests: list[list[Condition]]) -> None:
        super().__init__(space, tests, disjoint=not model.is_list)
        self.labels = [rule.answer.prediction for rule in rules_of(model) if rule.answer]
        self._with_label: dict[Label, int] = {}
        for number, label in enumerate(self.labels):
            self._with_label[label] = self._with_label.get(label, 0) | 1 << number

    def rivals(self, label: Label, box: Box) -> Iterator[int]:
        """The rules with another label that meet the box."""
        return bits(self.index.meeting(box, self.index.all ^ self._with_label.get(label, 0)))

    def always_says(self, label: Label, box: Box) -> bool:
        return not any(self.can_fire(rule, box) for rule in self.rivals(label, box))


def _differing(before: _Labeller, after: _Labeller) -> Iterator[tuple[Box, Label, Label]]:
    # After an edit most rules are in both lists, and no row gets past such a rule in either.
    in_after, in_before = _twins(before.boxes, after.boxes), _twins(after.boxes, before.boxes)
    for rule, (box, label) in enumerate(zip(before.boxes, before.labels, strict=True)):
        for rival in after.rivals(label, box):
            if in_after[rule] < rival or in_before[rival] < rule:
                continue
            shared = overlap(box, after.boxes[rival])
            # Each list alone usually rules the pair out, and far sooner than both together.
            if after.can_fire(rival, shared):
                for part in before.region(rule, shared):
                    for region in after.region(rival, part):
                        yield region, label, after.labels[rival]


def _twins(boxes: list[Box], others: list[Box]) -> list[float]:
    """For each box, the position of the first equal one among `others`, or infinity."""
    first: dict[frozenset[tuple[int, int]], int] = {}
    for position, box in enumerate(others):
        first.setdefault(frozenset(box.items()), position)
    return [first.get(frozenset(box.items()), inf) for box in boxes]


def _expanded(space: Space, box: Box, answers: Sequence[tuple[_Labeller, Label]]) -> Box:
    """Drop and widen the box's conditions while each model still gives its label throughout."""

    def holds(wider: Box) -> bool:
        return all(model.always_says(label, wider) for model, label in answers)

    for feature in list(box):
        if holds(wider := {f: cells for f, cells in box.items() if f != feature}):
            box = wider
    for feature in list(box):
        full, is_ordered = space.full[feature], space.features[feature].ordered
        refused = 0
        while cell := _next_cell(box[feature], full & ~refused, is_ordered):
            if holds({**box, feature: cell}):
                box = {**box, feature: box[feature] | cell}
            else:
                refused |= cell
    return box


def _next_cell(cells: int, allowed: int, is_ordered: bool) -> int:
    """One more of the allowed cells, such that a range stays one range. 0 if there is none."""
    if is_ordered and (present := cells & ~MISSING):
        allowed &= present << 1 | present >> 1 | MISSING
    elif is_ordered:
        allowed &= 0b10  # only missing values so far: start a range at the lowest cell
    allowed &= ~cells
    return allowed & -allowed


def _shared_features(old: Ensemble, new: Ensemble) -> tuple[Feature, ...]:
    """The columns that either model tests, each with the categories of both."""
    shared: dict[str, Feature] = {}
    for feature in (model.features[i] for model in (old, new) for i in model.used_features):
        first = shared.setdefault(feature.name, feature)
        if (first.kind, first.has_text) != (feature.kind, feature.has_text):
            raise NotComparable(
                f"one model reads {feature.name!r} as {_kind(first)} and the other as "
                f"{_kind(feature)}"
            )
        # A marker that only one of them takes as missing is a value like any other.
        common = tuple(word for word in first.spelling.missing if word in feature.spelling.missing)
        markers = set(missing_texts(first)) ^ set(missing_texts(feature))
        extra = sorted(markers) if feature.has_text else []
        labels = dict.fromkeys([*first.categories, *feature.categories, *extra])
        shared[feature.name] = replace(
            first,
            # The empty text goes last, so that it is not chosen for an example row.
            categories=tuple(sorted(labels, key=lambda label: label == "")),
            spelling=Spelling(missing=common),
            whole=first.whole and feature.whole,
            zero_one=False,
            had_missing=True,
            float32=False,  # so that no limit is shortened in words
            groups=(),
        )
    return tuple(shared.values())


def _kind(feature: Feature) -> str:
    if feature.kind == "category":
        return "text" if feature.has_text else "numbered categories"
    return f"a {feature.kind}"


def _tests_over(features: Sequence[Feature], model: Ensemble) -> list[list[Condition]]:
    """Each rule's tests, rewritten for the shared features."""
    positions = {feature.name: position for position, feature in enumerate(features)}
    codes = [{label: code for code, label in enumerate(f.categories)} for f in features]

    def moved(test: Condition) -> Condition:
        own = model.features[test.feature]
        position = positions[own.name]
        markers: Condition
        if isinstance(test, Among):
            shared = codes[position]
            listed = frozenset(shared[own.categories[code]] for code in test.codes)
            test = test._replace(feature=position, codes=listed)
            words = missing_texts(own) if own.has_text else missing_numbers(own)
            marked = frozenset(shared[word] for word in words if word in shared)
            markers = Among(position, marked, negated=False, missing=False)
        else:
            test = test._replace(feature=position)
            numbers = set(missing_numbers(own)) - set(missing_numbers(features[position]))
            spans = ((x - 1 if own.in_seconds else nextafter(x, -inf), x) for x in sorted(numbers))
            markers = Within(position, tuple(spans), missing=False)
        return either(test, markers) if test.missing else both(test, markers.opposite())

    return [list(map(moved, rule.tests)) for rule in rules_of(model)]
