"""C4.5, one node and one row at a time: slow and plain, to check the real grower against.

It follows Quinlan (1993, 1996), with the differences that docs/learning.md lists. A case is
(row, class, weight), and a row is a tuple whose values are floats, text or None.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from math import log2, sqrt
from statistics import NormalDist


@dataclass
class Node:
    counts: Counter
    column: int | None = None
    cut: float | None = None
    children: dict | None = None  # by category, or by whether a number is above the cut

    def leaves(self):
        return sum(child.leaves() for child in self.children.values()) if self.children else 1

    def shares(self, row):
        if not self.children:
            return {label: weight / self.counts.total() for label, weight in self.counts.items()}
        largest = max(self.children.values(), key=lambda child: round(child.counts.total(), 9))
        return self.children.get(branch(row[self.column], self.cut), largest).shares(row)


def branch(value, cut):
    return value if value is None or cut is None else value > cut


def class_counts(cases):
    counts = Counter()
    for _, label, weight in cases:
        counts[label] += weight
    return counts


def weight_of(cases):
    return sum(weight for *_, weight in cases)


def entropy(weights):
    return -sum(w / sum(weights) * log2(w / sum(weights)) for w in weights if w > 1e-9)


def divided(cases, column, cut):
    """The cases with a value in this column, by branch."""
    parts = {}
    for case in cases:
        if case[0][column] is not None:
            parts.setdefault(branch(case[0][column], cut), []).append(case)
    return dict(sorted(parts.items()))


def gain_of(parts, total):
    """In bits for each of the node's cases; those with a missing value gain nothing."""

    def bits(cases):
        return weight_of(cases) * entropy(class_counts(cases).values())

    return (bits([case for part in parts for case in part]) - sum(map(bits, parts))) / total


def best_test(cases, column, smallest):
    """The gain and the cut, or None if this column has no test to offer."""
    total, by_value = weight_of(cases), divided(cases, column, None)
    if any(isinstance(value, str) for value in by_value):
        large = sum(weight_of(part) >= smallest - 1e-6 for part in by_value.values())
        return (gain_of(by_value.values(), total), None) if large >= 2 else None
    tests = []
    for low, high in pairwise(by_value):
        parts = divided(cases, column, (low + high) / 2).values()
        if min(map(weight_of, parts)) >= smallest - 1e-6:
            gain = gain_of(parts, total) - log2(len(by_value) - 1) / total
            tests.append((gain, (low + high) / 2))
    best = max(tests, key=lambda test: round(test[0], 10), default=(0, None))
    return best if best[0] > 0 else None


def grow(cases, smallest=2):
    node, total = Node(class_counts(cases)), weight_of(cases)
    if len(node.counts) == 1 or total < 2 * smallest - 1e-6:
        return node
    tests = {c: best_test(cases, c, smallest) for c in range(len(cases[0][0]))}
    gains = {column: test[0] for column, test in tests.items() if test}
    ratios = {}
    for column, gain in gains.items():
        if gain > 1e-6 and gain >= sum(gains.values()) / len(gains) - 1e-3:
            sizes = list(map(weight_of, divided(cases, column, tests[column][1]).values()))
            ratios[column] = round(gain / entropy([*sizes, total - sum(sizes)]), 10)
    if not ratios:
        return node
    node.column = max(ratios, key=ratios.get)
    node.cut, node.children = tests[node.column][1], {}
    parts = divided(cases, node.column, node.cut)
    missing = [case for case in cases if case[0][node.column] is None]
    for key, part in parts.items():
        share = weight_of(part) / (total - weight_of(missing))
        fractions = [(row, label, w * share) for row, label, w in missing if w * share >= 0.01]
        node.children[key] = grow(part + fractions, smallest)
    return node


def estimated_errors(rows, errors, confidence):
    """The upper confidence limit of a leaf's errors, as Quinlan's program approximates it."""
    if errors < 1:
        none = rows * (1 - confidence ** (1 / rows))
        return none + errors * (estimated_errors(rows, 1, confidence) - none)
    if errors + 0.5 >= rows:
        return rows
    z, errors = NormalDist().inv_cdf(1 - confidence), errors + 0.5
    spread = z * sqrt(errors * (1 - errors / rows) + z * z / 4)
    return rows * (errors + z * z / 2 + spread) / (rows + z * z)


def prune(node, confidence=0.25):
    """Prunes in place, and returns the estimated errors of what is left."""
    rows = node.counts.total()
    as_leaf = estimated_errors(rows, rows - max(node.counts.values()), confidence)
    if node.children:
        as_tree = sum(prune(child, confidence) for child in node.children.values())
        if as_tree + 0.1 < as_leaf:
            return as_tree
        node.children = None
    return as_leaf
