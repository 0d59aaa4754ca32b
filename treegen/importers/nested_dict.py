"""Trees as course code writes them: `{feature: {value: subtree or label}}`.

A number is split by a pair of keys such as "<= 0.381" and "> 0.381".
"""

import re
from collections.abc import Mapping, Sequence
from math import inf, nextafter
from typing import Any, NamedTuple

from treegen.importers.labels import feature_of_labels, is_missing, numbers_if_all_are, plain
from treegen.ir import limits
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.ir.rules import answers_of
from treegen.ir.trees import CategorySplit, Ensemble, Leaf, Node, NumberSplit, Split, Tree
from treegen.ir.validate import check, check_size, validate

_COMPARISON = re.compile(r"(<=|>=|<|>) *([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)")


class _Question(NamedTuple):
    feature: str
    threshold: float | None
    answers: list[list[Any]]  # the keys that lead to each branch
    branches: list[Any]
    leaves: list[int]  # under each branch


def from_nested_dict(
    root: Mapping[Any, Any], names: Sequence[str] = (), keys_are_text: bool = False
) -> Ensemble:
    """`names` are the training columns, if known. JSON turns every key into text."""
    questions = _questions(root, names)
    features, codes = _features(list(questions.values()), names, keys_are_text)
    position = {feature.name: i for i, feature in enumerate(features)}
    ends = [b for q in questions.values() for b in q.branches if not isinstance(b, Mapping)]
    classes, leaves = _leaves(list(map(plain, ends)))
    nodes: list[Node] = []
    queue: list[Any] = [root]
    for item in queue:
        while isinstance(item, Mapping) and len(questions[id(item)].branches) == 1:
            item = questions[id(item)].branches[0]  # a question with one answer decides nothing
        if not isinstance(item, Mapping):
            nodes.append(leaves[item])
            continue
        question = questions[id(item)]
        children = tuple(range(len(queue), len(queue) + len(question.branches)))
        queue += question.branches
        nodes.append(_split(question, position[question.feature], codes, children))
    base = (0.0,) * max(len(classes), 1)
    trees = (Tree(tuple(nodes)),)
    return validate(Ensemble(features, trees, classes=classes, base=base, source="nested dict"))


def _questions(root: Mapping[Any, Any], names: Sequence[str]) -> dict[int, _Question]:
    """By id, parents first. A dict may be shared, so sizes are checked before anything grows."""
    questions: dict[int, _Question] = {}
    sizes: dict[int, int] = {}
    pending = [(root, False)]
    while pending:
        tree, closing = pending.pop()
        if closing:
            question = questions[id(tree)]
            question.leaves.extend(sizes.get(id(branch), 1) for branch in question.branches)
            sizes[id(tree)] = sum(question.leaves)
            check_size(2 * sizes[id(tree)] - 1, limits.MAX_NODES, "nodes")
        elif id(tree) in questions:
            check(id(tree) in sizes, "a subtree contains itself")
        else:
            question = questions[id(tree)] = _question(tree, names)
            pending.append((tree, True))
            pending += ((b, False) for b in question.branches[::-1] if isinstance(b, Mapping))
    return questions


def _question(tree: Mapping[Any, Any], names: Sequence[str]) -> _Question:
    feature, options = next(iter(tree.items())) if len(tree) == 1 else (None, None)
    check(
        isinstance(options, Mapping) and options,
        "each subtree must be {feature: {value: subtree or label}}, with one feature",
    )
    assert options is not None
    if type(feature := plain(feature)) is int:  # a column's position
        feature = names[feature] if 0 <= feature < len(names) else f"x{feature}"
    check(isinstance(feature, str), "a feature's name must be text")
    tests = [isinstance(key, str) and _COMPARISON.fullmatch(key.strip()) for key in options]
    if len(tests) == 2 and tests[0] and tests[1] and float(tests[0][2]) == float(tests[1][2]):
        cut = float(tests[0][2])
        sides = {tests[0][1]: 0, tests[1][1]: 1}
        for low, high, threshold in (("<=", ">", cut), ("<", ">=", nextafter(cut, -inf))):
            if sides.keys() == {low, high}:
                branches = list(options.values())[:: -1 if sides[low] else 1]
                return _Question(feature, threshold, [], branches, [])
    # Keys that share one subtree object make one branch.
    grouped: dict[Any, tuple[list[Any], Any]] = {}
    for i, (key, branch) in enumerate(options.items()):
        group = (id(branch),) if isinstance(branch, Mapping) else i
        grouped.setdefault(group, ([], branch))[0].append(plain(key))
    answers, branches = map(list, zip(*grouped.values(), strict=True))
    return _Question(feature, None, answers, branches, [])


def _features(
    questions: list[_Question], names: Sequence[str], keys_are_text: bool
) -> tuple[tuple[Feature, ...], dict[str, dict[Any, int]]]:
    """The features, and the code that each one's keys stand for."""
    keys: dict[str, dict[Any, None]] = {name: {} for name in names}
    for question in questions:
        if names and question.feature not in keys:
            raise TreegenError(f"`feature_names=` lacks {question.feature!r}, which the tree tests")
        known = (key for answer in question.answers for key in answer if not is_missing(key))
        keys.setdefault(question.feature, {}).update(dict.fromkeys(known))
    features, codes = [], {}
    for name, own in keys.items():
        labels: Sequence[Any] = list(own)
        if keys_are_text and own and own.keys() <= {"true", "false"}:
            labels = [label == "true" for label in labels]
        elif keys_are_text:
            labels = numbers_if_all_are(labels)
        features.append(feature_of_labels(name, labels))
        code_of = {label: code for code, label in enumerate(features[-1].categories)}
        codes[name] = {key: code_of[label] for key, label in zip(own, labels, strict=True)}
    return tuple(features), codes


def _leaves(labels: list[Any]) -> tuple[tuple[Any, ...], dict[Any, Leaf]]:
    """The classes, and the leaf for each label. Fractions make it a regression tree."""
    numbers = all(isinstance(label, int | float) for label in labels)
    check(
        all(abs(x) < 1e308 for x in labels) if numbers else all(type(x) is str for x in labels),
        "its labels must be all text or all finite numbers",
    )
    if numbers and any(label % 1 for label in labels):
        return (), {label: Leaf((float(label),)) for label in labels}
    classes = tuple(sorted(set(labels)))
    check_size(len(classes), limits.MAX_CLASSES, "classes")
    shares = (0.0,) * len(classes)
    return classes, {c: Leaf((*shares[:i], 1.0, *shares[i + 1 :])) for i, c in enumerate(classes)}


def _split(
    question: _Question, feature: int, codes: dict[str, dict[Any, int]], children: tuple[int, ...]
) -> Split:
    # With no row counts to go by, values that it does not list take the branch with most leaves.
    other = question.leaves.index(max(question.leaves))
    if question.threshold is not None:
        return NumberSplit(feature, (question.threshold,), children, other)
    code_of, answers = codes[question.feature], list(enumerate(question.answers))
    missing = next((i for i, keys in answers if any(map(is_missing, keys))), other)
    groups = tuple(
        frozenset(code_of[key] for key in keys if i != other and not is_missing(key))
        for i, keys in answers
    )
    return CategorySplit(feature, groups, children, missing, other)


def to_nested_dict(model: Ensemble) -> Any:
    """Categories that take the same branch share one subtree. A lone leaf is just its label."""
    if len(model.trees) > 1:
        raise TreegenError(f"a nested dict holds one tree, and this model has {len(model.trees)}")
    if model.is_list:
        raise TreegenError("a nested dict holds a tree, and this model is a list; use to_json")
    nodes, answers = model.trees[0].nodes, answers_of(model)
    made: dict[int, Any] = {}
    for position, node in reversed(list(enumerate(nodes))):
        if isinstance(node, Leaf):
            made[position] = answers[position].prediction
            continue
        assert isinstance(node, Split)
        feature, branches = model.features[node.feature], [made.pop(c) for c in node.children]
        options: dict[Any, Any]
        if isinstance(node, CategorySplit):
            taken = {code: branch for branch, group in enumerate(node.groups) for code in group}
            labels = enumerate(feature.categories)
            options = {label: branches[taken.get(code, node.other)] for code, label in labels}
            if feature.had_missing:
                options[None] = branches[node.missing]
        elif feature.kind == "number" and len(node.thresholds) == 1:
            cut = node.thresholds[0]
            options = {f"<= {cut!r}": branches[0], f"> {cut!r}": branches[1]}
        else:
            raise TreegenError(
                f"a nested dict cannot hold this tree's test of {feature.name!r}: it takes "
                "categories and single thresholds on numbers; use to_json"
            )
        made[position] = {feature.name: options}
    return made[0]
