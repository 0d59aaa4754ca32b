"""Checks that a model from outside is whole and consistent, so that later code can trust it."""

import sys
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import get_args

from treegen.ir import limits
from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Kind, Refusal, Spelling
from treegen.ir.output import (
    Affine,
    Average,
    Complement,
    Divide,
    Interpolate,
    Link,
    LinkName,
    Select,
    Step,
)
from treegen.ir.trees import Conjunction, Ensemble, Leaf, NumberSplit, Provenance, Split, Tree

_LARGEST = sys.float_info.max


def validate(model: Ensemble) -> Ensemble:
    """Return the model, or raise an error that names its first fault."""
    check_size(sum(len(tree.nodes) for tree in model.trees), limits.MAX_NODES, "nodes")
    check(model.trees, "it has no trees")
    validate_header(model)
    for number, tree in enumerate(model.trees):
        _check_tree(model, tree, f"tree {number}")
    return model


def validate_header(model: Ensemble) -> Ensemble:
    """The same for all but the trees."""
    check_size(len(model.features), limits.MAX_FEATURES, "features")
    check_size(len(model.classes), limits.MAX_CLASSES, "classes")
    _check_labels([feature.name for feature in model.features], "feature names", text=True)
    _check_labels([model.target], "target's name", text=True)
    _check_labels([model.source], "source", text=True)
    _check_labels(model.classes, "classes")
    _check_spelling(model.target_spelling, "the target")
    _check_output(model)
    _check_provenance(model)
    for feature in model.features:
        _check_feature(feature)
    return model


def check(holds: object, fault: str) -> None:
    if not holds:
        raise TreegenError(f"the model is not valid: {fault}")


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise TreegenError(f"the model has {size:,} {what}; the limit is {limit:,}")


def check_depth(tree: Tree) -> None:
    if len(tree.nodes) > 2 * limits.MAX_DEPTH:
        check_size(tree.depth, limits.MAX_DEPTH, "levels in a tree")


def _finite(values: Sequence[object]) -> bool:
    for value in values:
        if type(value) is not float or not -_LARGEST <= value <= _LARGEST:
            return False
    return True


def _rises(values: Sequence[float]) -> bool:
    return all(a < b for a, b in pairwise(values))


def _is_index(value: object, size: int) -> bool:
    return type(value) is int and 0 <= value < size


def _check_labels(labels: Sequence[object], what: str, text: bool = False) -> None:
    check(isinstance(labels, tuple | list), f"the {what} must be a list")
    types = set(map(type, labels))
    if text or str in types:
        check(types <= {str}, f"the {what} must be text throughout")
        try:
            "".join(map(str, labels)).encode()
        except UnicodeError:
            check(False, f"the {what} must be valid Unicode")
    elif types != {bool}:
        check(
            all(_finite([x]) or (type(x) is int and abs(x) <= 2**53) for x in labels),
            f"the {what} must be all text, all booleans, or all finite numbers "
            "(whole ones up to 2^53)",
        )
    check(len(set(labels)) == len(labels), f"the {what} must differ from each other")


def _check_output(model: Ensemble) -> None:
    stage, classes = model.output, len(model.classes)
    check(model.base and _finite(model.base), "base must be one or more finite numbers")
    values = _width_after(stage.steps, len(model.base))
    threshold = stage.threshold
    fits = values == max(classes, 1) or ((values, classes) == (1, 2) and threshold is not None)
    check(fits, f"{values} scores do not fit {classes} classes")
    if threshold is not None:
        check(_finite([threshold.cutoff]), "the cutoff must be a finite number")
        check(type(threshold.inclusive) is bool, "'inclusive' must be true or false")
        check(classes > 1 and _is_index(threshold.positive, classes), "the cutoff needs a class")
    shares = _width_after(stage.probability_steps, values)
    fits = shares == classes if classes else not stage.probability_steps
    check(fits, f"{shares} probabilities do not fit {classes} classes")


def _width_after(steps: Sequence[Step], width: int) -> int:
    """How many values the steps give, when they are given `width`."""
    for step in steps:
        match step:
            case Divide(by):
                check(_finite([by]) and by > 0, "a divisor must be above zero")
            case Link(name):
                check(name in get_args(LinkName), f"unknown link {name!r}")
            case Affine(scales, offsets):
                fits = len(scales) == len(offsets) == width and _finite(scales + offsets)
                check(fits, "an affine step needs a finite scale and offset for each value")
            case Interpolate(curves):
                check(len(curves) == width, "each value needs its own curve")
                for xs, ys in curves:
                    fits = 0 < len(xs) == len(ys) and _finite(xs + ys) and _rises(xs)
                    check(fits, "a curve needs finite points in rising order")
            case Select(positions):
                fits = isinstance(positions, tuple) and bool(positions)
                check(fits and all(_is_index(i, width) for i in positions), "it selects no score")
                width = len(positions)
            case Complement():
                check(width == 1, "a complement takes one value")
                width = 2
            case Average(members, weights):
                widths = {_width_after(member, width) for member in members}
                check(len(widths) == 1, "the members of an average must give as many values")
                fits = len(weights) == len(members) and _finite(weights) and sum(weights) > 0
                check(fits, "an average needs one weight per member, with a sum above zero")
                [width] = widths
    return width


def _check_provenance(model: Ensemble) -> None:
    about, classes, hints = model.provenance, len(model.classes), Provenance.__annotations__
    for name in "figures", "decided_by":
        value = getattr(about, name)
        check(value in get_args(hints[name]), f"{name} cannot be {value!r:.40}")
    check(about.positive is None or _is_index(about.positive, classes), "positive is no class")
    check(len(about.class_weights) in (0, classes), "it needs one weight per class")
    fidelity = () if about.fidelity is None else (about.fidelity,)
    numbers = about.class_weights + about.decided_at + fidelity
    check(_finite(numbers), "the numbers in its provenance must be finite")
    check(bool(about.decided_by) == bool(about.decided_at), "decided_by needs decided_at")
    rows = about.sample_rows
    check(rows is None or _is_index(rows, 2**63), "sample_rows must be a whole number")
    _check_labels([about.comment], "comment", text=True)


def _check_feature(feature: Feature) -> None:
    name, categories = f"feature {feature.name!r}", feature.categories
    check(feature.kind in get_args(Kind), f"{name} is of unknown kind {feature.kind!r}")
    flags = (feature.whole, feature.had_missing, feature.float32)
    check(set(map(type, flags)) == {bool}, f"the flags of {name} must be true or false")
    is_known = isinstance(feature.refuses, tuple) and all(
        refusal in get_args(Refusal) for refusal in feature.refuses
    )
    check(is_known, f"{name} refuses an unknown kind of input")
    _check_labels(categories, f"categories of {name}")
    check_size(len(categories), limits.MAX_CATEGORIES, f"categories in {name}")
    share = feature.missing_share
    is_share = share is None or (_finite([share]) and 0 <= share <= 1)
    check(is_share, f"missing_share of {name} must be from 0 to 1")
    check(isinstance(feature.groups, tuple), f"the groups of {name} must be a list")
    for group in feature.groups:
        is_pair = isinstance(group, tuple) and tuple(map(type, group)) == (str, tuple)
        check(is_pair and not _codes_fault(feature, group[1]), f"a group of {name} is malformed")
    _check_spelling(feature.spelling, name)
    booleans = bool in map(type, categories)
    if feature.kind == "boolean":
        check(booleans and categories == (False, True), f"{name} must list false, then true")
    else:
        check(
            bool(categories) != feature.ordered and not booleans,
            f"the categories of {name} do not fit a {feature.kind}",
        )


def _check_spelling(spelling: Spelling, name: str) -> None:
    _check_labels(spelling.missing, f"missing words of {name}", text=True)
    flags = {type(spelling.decimal_comma), type(spelling.tidied), type(spelling.zoned)}
    check(flags == {bool}, f"the flags in the spelling of {name} must be true or false")
    is_padding = isinstance(spelling.padding, str) and not spelling.padding.strip()
    check(is_padding, f"the padding of {name} must be white space")
    check(spelling.date_order in (None, "dmy", "mdy", "ymd"), f"{name} has an unknown date_order")
    check(spelling.settled_marks in ("", ".", ",", ".,"), f"{name} has unknown settled_marks")
    year = spelling.first_year
    is_year = type(year) is int and year in limits.FIRST_YEARS
    check(year is None or is_year, f"first_year of {name} must be a year")


def _check_tree(model: Ensemble, tree: Tree, name: str) -> None:
    check(tree.nodes, f"{name} has no nodes")
    check(_is_index(tree.output, len(model.base)), f"{name} adds to a score that does not exist")
    children: list[int] = []
    widths, is_list = set(), tree.is_list
    for position, node in enumerate(tree.nodes):
        if isinstance(node, Leaf):
            fault = _leaf_fault(model, node)
            widths.add(len(node.value))
        elif isinstance(node, Conjunction) != is_list:
            fault = "a list has only conjunctions, and a tree has none"
        elif any(type(child) is not int or child <= position for child in node.children):
            fault = "a child must come after its parent"
        else:
            children += node.children
            if isinstance(node, Conjunction):
                fault = _rule_fault(model, tree, node)
            else:
                fault = _split_fault(model, node)
        if fault:
            check(False, f"{name}, node {position}: {fault}")
    check(
        sorted(children) == list(range(1, len(tree.nodes))),
        f"{name}: each node but the first must be the child of exactly one split",
    )
    widths.discard(0)  # withheld probabilities
    check(
        len(widths) <= 1 and max(widths, default=0) <= len(model.base) - tree.output,
        f"the leaves of {name} do not fit the model's {len(model.base)} scores",
    )
    check_depth(tree)
    if is_list or tree.ids or tree.comments or tree.held_out:
        check(len(model.trees) == 1, "only a model with one tree can have a list, ids or notes")
        _check_rule_notes(model, tree)


def _check_rule_notes(model: Ensemble, tree: Tree) -> None:
    for notes in tree.ids, tree.comments, tree.held_out:
        check(len(notes) in (0, len(tree.leaves)), "ids, comments and held_out need one per rule")
    are_ids = all(_is_index(rule_id, limits.MAX_RULE_ID + 1) and rule_id for rule_id in tree.ids)
    check(are_ids, f"a rule id must be a whole number from 1 to {limits.MAX_RULE_ID:,}")
    check(len(set(tree.ids)) == len(tree.ids), "the rule ids must differ from each other")
    for comment in tree.comments:
        _check_labels([comment], "comments", text=True)
    for rows, counts, mean, variance in tree.held_out:
        sizes = (rows, *counts, 0.0 if variance is None else variance)
        fits = _finite([*sizes, 0.0 if mean is None else mean]) and min(sizes) >= 0
        check(fits and len(counts) == len(model.classes), "its held-out figures are malformed")


def _leaf_fault(model: Ensemble, leaf: Leaf) -> str | None:
    rows = (*leaf.counts, *(n for n in (leaf.support, leaf.weight) if n is not None))
    if not _finite(leaf.value + rows):
        return "its value, support, counts and weight must be finite numbers"
    if rows and min(rows) < 0:
        return "its support, counts and weight cannot be negative"
    if leaf.counts and len(leaf.counts) != len(model.classes):
        return "it needs one count per class"
    if leaf.label is None:
        return None if leaf.value else "it needs a value or a label"
    if len(model.trees) > 1 or not _is_index(leaf.label, len(model.classes)):
        return "its label must be a class of a model with one tree"
    return None


def _rule_fault(model: Ensemble, tree: Tree, rule: Conjunction) -> str | None:
    leaf = rule.children[0] if len(rule.children) == 2 else None
    if leaf is None or leaf >= len(tree.nodes) or not isinstance(tree.nodes[leaf], Leaf):
        return "a conjunction has two children, of which the first is a leaf"
    for test in rule.tests:
        if fault := _test_fault(model, test):
            return fault
    if not rule.tests or len({test.feature for test in rule.tests}) < len(rule.tests):
        return "a conjunction has one or more tests, each on a feature of its own"
    return None


def _test_fault(model: Ensemble, test: Condition) -> str | None:
    if fault := _feature_fault(model, test.feature, isinstance(test, Within)):
        return fault
    if type(test.missing) is not bool or type(getattr(test, "negated", False)) is not bool:
        return "'missing' and 'negated' must be true or false"
    feature = model.features[test.feature]
    if isinstance(test, Among):
        return _codes_fault(feature, test.codes)
    ends = [end for span in test.spans for end in span]
    if not (all(type(end) is float for end in ends) and _rises(ends)):
        return "its spans must be in rising order, and apart from each other"
    return _thresholds_fault(feature, test.thresholds)


def _split_fault(model: Ensemble, split: Split) -> str | None:
    if fault := _feature_fault(model, split.feature, isinstance(split, NumberSplit)):
        return fault
    feature, branches = model.features[split.feature], len(split.children)
    if not _is_index(split.missing, branches):
        return "it sends missing values to a branch that does not exist"
    if isinstance(split, NumberSplit):
        if branches != 2:
            return "a split by thresholds has two branches"
        return _thresholds_fault(feature, split.thresholds)
    if branches < 2 or len(split.groups) != branches:
        return "it needs two or more branches, each with a group of categories"
    if not _is_index(split.other, branches) or split.groups[split.other]:
        return "'other' must name a branch whose group is empty"
    codes = frozenset[int]().union(*split.groups)
    if len(codes) != sum(map(len, split.groups)):
        return "it lists a category in two branches"
    return _codes_fault(feature, codes)


def _feature_fault(model: Ensemble, position: int, by_thresholds: bool) -> str | None:
    if not _is_index(position, len(model.features)):
        return "it tests a feature that does not exist"
    feature = model.features[position]
    if feature.ordered != by_thresholds:
        return f"its test does not fit {feature.name!r}, which is a {feature.kind}"
    return None


def _thresholds_fault(feature: Feature, cuts: Sequence[float]) -> str | None:
    if not _finite(cuts) or (len(cuts) > 1 and not _rises(cuts)):
        return "its thresholds must be finite numbers in rising order"
    if feature.kind == "date" and not _are_seconds(cuts, limits.FIRST_SECOND, limits.LAST_SECOND):
        return "a date's threshold must be a whole second in the years 1 to 9999"
    if feature.kind == "time" and not _are_seconds(cuts, 0, limits.LAST_TIME):
        return "a time's threshold must be a whole second before 23:59:59"
    return None


def _are_seconds(cuts: Sequence[float], first: int, last: int) -> bool:
    return all(first <= cut <= last and cut % 1 == 0 for cut in cuts)


def _codes_fault(feature: Feature, codes: Iterable[int]) -> str | None:
    if all(_is_index(code, len(feature.categories)) for code in codes):
        return None
    return f"it lists a category that {feature.name!r} does not have"
