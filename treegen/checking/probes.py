"""Probes: rows, built from the rules alone, on which wrong code gives a wrong answer.

This is boundary-value testing with the condition of MC/DC coverage: each test is tried on its
edges, in a row where that test alone decides the answer.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from treegen.checking.edges import Edges, Region
from treegen.checking.expected import expected_answers
from treegen.checking.list_probes import ListProbes
from treegen.checking.runners import Columns
from treegen.ir.rules import answers_of
from treegen.ir.trees import CategorySplit, Ensemble, Leaf, NumberSplit, Split, Tree

_OPEN_ROWS = 96  # how many unfinished rows a probe may try to join
_MOST_RIVALS = 8  # the wrong branches considered for each value
_MOST_STEPS = 100  # of one search for leaves that differ; only a long chain takes more
_MOST_NEAR_TIES, _NEAR_TIE_BUDGET = 1_000, 100_000  # rows, and rows times trees


class Probes(NamedTuple):
    columns: Columns
    size: int
    reachable: int  # the number of rules that some row can fire


def probe_rows(model: Ensemble) -> Probes:
    """Rows that fire every reachable rule, and try each split on its edges along its own path."""
    edges, random = Edges(model), Random(0)
    kind = ListProbes if model.is_list else _TreeProbes
    trees = [kind(tree, edges, _views(model, tree)) for tree in model.trees]
    regions = _round_robin(tree.regions() for tree in trees)
    rows = [
        tuple(x[edges.pick(i, region.get(i, -1), random)] for i, x in edges.values.items())
        for region in (regions if model.is_list else _merged(regions, edges))
    ]
    rows = list(dict.fromkeys(rows))
    table = np.array(rows, np.float64).reshape(len(rows), len(edges.values))
    if len(trees) > 1 and len(model.classes) > 1 and edges.values:
        table = np.vstack([table, _near_ties(model, edges)])
    reachable = sum(map(len, model.rule_ids)) - sum(tree.unreachable for tree in trees)
    return Probes(_columns(edges, table), len(table), reachable)


def _views(model: Ensemble, tree: Tree) -> list[Sequence[Hashable]]:
    """What code may show of each rule, least first: only its label, or its probabilities too.

    A view in which all rules differ is left out, as any wrong turn shows in it.
    """
    views: list[Sequence[Hashable]] = [[leaf.value for leaf in tree.leaf_nodes]]
    if len(model.trees) == 1:
        answers = list(answers_of(model).values())
        views = [[answer.prediction for answer in answers], answers]
    return [view for view in views if len(set(view)) < len(view)]


class _TreeProbes:
    def __init__(self, tree: Tree, edges: Edges, views: Sequence[Sequence[Hashable]]) -> None:
        self.nodes, self.edges, self.unreachable = tree.nodes, edges, len(tree.leaves)
        self.views = [
            self._uniform_outcomes(dict(zip(tree.leaves, view, strict=True))) for view in views
        ]

    def regions(self) -> Iterator[Region]:
        pending: list[tuple[int, Region, bool]] = [(0, {}, False)]
        while pending:
            position, path, tried = pending.pop()
            split = self.nodes[position]
            if not isinstance(split, NumberSplit | CategorySplit):
                self.unreachable -= 1
                if not tried:
                    yield path
                continue
            possible, masks = path.get(split.feature, -1), self.edges.branches(split)
            tried_values = 0
            conditions = [split.condition(branch) for branch in range(len(masks))]
            for trial in self.edges.trials(conditions, possible):
                for branch in (i for i, mask in enumerate(masks) if mask & trial):
                    tried_values |= trial
                    region = {**path, split.feature: trial & masks[branch]}
                    yield from self._distinguishing(region, split, branch)
            for child, mask in zip(split.children, masks, strict=True):
                if mask & possible:
                    below = {**path, split.feature: mask & possible}
                    pending.append((child, below, bool(mask & tried_values)))

    def _distinguishing(self, region: Region, split: Split, branch: int) -> list[Region]:
        """Narrow the region so that each wrong branch would change the answer, where it can."""
        right = split.children[branch]
        found: list[Region] = []
        for wrong in [child for child in split.children if child != right][-_MOST_RIVALS:]:
            searches = (self._differing(region, right, wrong, view) for view in self.views)
            narrowed = next(filter(None, searches), region)
            if narrowed not in found:
                found.append(narrowed)
        return found

    def _differing(
        self, region: Region, right: int, wrong: int, uniform: list[Hashable]
    ) -> Region | None:
        """A part of the region where the subtrees at two nodes give different outcomes."""
        pending = [(right, wrong, region)]
        for _ in range(_MOST_STEPS):
            if not pending:
                break
            a, b, region = pending.pop()
            if uniform[a] is not None:
                a, b = b, a
            if uniform[a] is not None:
                if uniform[a] != uniform[b]:
                    return region
                continue
            split = self.nodes[a]
            assert isinstance(split, NumberSplit | CategorySplit)
            possible = region.get(split.feature, -1)
            steps = zip(split.children, self.edges.branches(split), strict=True)
            # Children with one outcome are tried first: they end the search soonest.
            for child, mask in sorted(steps, key=lambda step: uniform[step[0]] is not None):
                if mask & possible:
                    pending.append((child, b, {**region, split.feature: mask & possible}))
        return None

    def _uniform_outcomes(self, outcomes: dict[int, Hashable]) -> list[Hashable]:
        """For each node, the outcome of all its leaves if they have just one, else None."""
        uniform: list[Hashable] = [None] * len(self.nodes)
        for position, node in reversed(list(enumerate(self.nodes))):
            if isinstance(node, Leaf):
                uniform[position] = outcomes[position]
            elif len({uniform[child] for child in node.children}) == 1:
                uniform[position] = uniform[node.children[0]]
        return uniform


def _round_robin(sources: Iterable[Iterator[Region]]) -> Iterator[Region]:
    """One from each tree in turn, as the probes of one tree can seldom share a row."""
    waiting = deque(sources)
    while waiting:
        source = waiting.popleft()
        if (region := next(source, None)) is not None:
            yield region
            waiting.append(source)


def _merged(regions: Iterable[Region], edges: Edges) -> Iterator[Region]:
    """Fewer regions, by first fit, such that each of those given contains one of them."""
    open_rows: defaultdict[Hashable, deque[Region]] = defaultdict(deque)
    for wanted in regions:
        ordinary = edges.ordinary(wanted)
        region = wanted if ordinary is None else ordinary
        # The narrowest demand is the likeliest to rule a row out.
        demands = sorted(region.items(), key=lambda demand: demand[1].bit_count())
        # Some source libraries refuse a row with a missing or unseen value, so those keep apart.
        # So do the rows for each of very many categories, which few other rows would suit.
        rare = [x for x in demands if x[0] in edges.many_categories and x[1].bit_count() == 1]
        rows = open_rows[ordinary is None, *rare[:1]]
        for row in rows:
            for feature, mask in demands:
                if not mask & row.get(feature, -1):
                    break
            else:
                row.update({feature: mask & row.get(feature, -1) for feature, mask in demands})
                break
        else:
            rows.append(dict(region))
            if len(rows) > _OPEN_ROWS:
                yield rows.popleft()
    for rows in open_rows.values():
        yield from rows


def _near_ties(model: Ensemble, edges: Edges) -> np.ndarray:
    """Random rows, half of them near a tie: only there does one tree's fault change a label."""
    count = max(min(_MOST_NEAR_TIES, _NEAR_TIE_BUDGET // len(model.trees)), 20)
    random = np.random.default_rng(0)
    pool = np.column_stack([random.choice(values, 10 * count) for values in edges.values.values()])
    # Compared as integers, since NaN equals nothing.
    pool = pool[np.sort(np.unique(pool.view(np.int64), axis=0, return_index=True)[1])]
    margins = np.sort(expected_answers(model, _columns(edges, pool), len(pool)).margins)[:, 1]
    margins[: count // 2] = -1
    chosen: np.ndarray = pool[np.argsort(margins, kind="stable")[:count]]
    return chosen


def _columns(edges: Edges, table: np.ndarray) -> Columns:
    return dict(zip(edges.values, np.ascontiguousarray(table.T), strict=True))
