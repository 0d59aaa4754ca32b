"""One tree node by node, with the totals below each: what the indented tree and pictures show."""

import heapq
from collections.abc import Sequence
from itertools import accumulate
from math import inf, log2
from typing import NamedTuple

from treegen.ir.conditions import Among, Condition
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.rules import walk
from treegen.ir.trees import Conjunction, Leaf, Split, Tree
from treegen.prose import literals
from treegen.prose.merging import pooled
from treegen.prose.phrases import Phrases
from treegen.prose.rulebook import Rulebook

_DEEPEST_EXCERPT = 8


class Entry(NamedTuple):
    """A node that is shown. A list is shown as a root with one child for each rule."""

    parent: int | None  # its place in the outline
    depth: int
    tests: tuple[Condition, ...]  # on the way from its parent: one in a tree
    is_marked: bool  # whether a mark says that it also takes missing values or new categories
    is_last: bool  # among its siblings
    split: Split | Conjunction | None  # None for a leaf, and where the tree is cut off
    total: Leaf  # all the leaves below it, pooled
    ids: Sequence[int]  # their rules


def outline(
    book: Rulebook, number: int, max_depth: int | None, max_ends: float = inf
) -> list[Entry]:
    """Tree `number`, parents first, cut off at a depth or else at a number of ends."""
    trees = book.model.trees
    if not 1 <= number <= len(trees):
        raise TreegenError(f"there is no tree {number}; `tree=` runs from 1 to {len(trees)}")
    if max_depth is not None and max_depth < 0:
        raise TreegenError(f"`max_depth=` cannot be negative, as {max_depth} is")
    tree = trees[number - 1]
    if tree.is_list:
        return _list_outline(book, max_ends - 1 if max_depth is None else max_depth)
    leaves, spans = tree.leaf_nodes, _spans(tree)
    if max_depth is None and len(leaves) > max_ends:
        opened = _busiest(tree, spans, _DEEPEST_EXCERPT, max_ends)
    else:
        opened = _busiest(tree, spans, max_depth, inf)
    # Only what is shown gets a total, since each costs as much as there are classes.
    shown = [0, *(child for split in opened.values() for child in split.children)]
    totals: dict[int, Leaf] = {}
    for position in reversed(shown):
        if split := opened.get(position):
            totals[position] = pooled([totals[child] for child in split.children])
        else:
            totals[position] = pooled(leaves[spans[position]])
    all_ids = book.ids_of(number)
    entries: list[Entry] = []
    # For the children of each split that is shown: `Entry.parent` and `Entry.is_last`.
    links: dict[int, tuple[int | None, bool]] = {0: (None, True)}
    for position, depth, branch, path in walk(tree):
        if position not in links:
            continue
        if split := opened.get(position):
            for child in split.children:
                links[child] = len(entries), child == split.children[-1]
        if isinstance(branch, Among):  # leave out the categories that cannot get this far
            branch = path[branch.feature]
        tests = (branch,) if branch else ()
        is_marked = any(book.wording.words(test).also == "marked" for test in tests)
        parent, is_last = links[position]
        total, ids = totals[position], all_ids[spans[position]]
        entries.append(Entry(parent, depth, tests, is_marked, is_last, split, total, ids))
    return entries


def _list_outline(book: Rulebook, most_rules: float) -> list[Entry]:
    """The first rules, and then the otherwise or one entry for all the rest."""
    [tree] = book.model.trees
    root, leaves = tree.nodes[0], tree.leaf_nodes
    assert isinstance(root, Conjunction)
    shown = int(min(most_rules, len(leaves) - 1))
    entries = [Entry(None, 0, (), False, True, root if shown else None, pooled(leaves), book.ids)]
    for rule in book.rules()[:shown]:
        entries.append(
            Entry(0, 1, rule.source.tests, False, False, None, rule.source.leaf, rule.ids)
        )
    if shown:
        entries.append(Entry(0, 1, (), False, True, None, pooled(leaves[shown:]), book.ids[shown:]))
    return entries


def way_in(book: Rulebook, entry: Entry) -> list[str]:
    """The words that lead to an entry, with one part for each condition."""
    say, parts = book.say, list(map(book.wording.sentence, entry.tests))
    if entry.parent is None:
        return [say("all_rows")]
    if not book.model.is_list:
        return parts
    if not parts:
        return [say("otherwise").strip(" ，")]
    start = say("if" if entry.ids[0] == book.ids[0] else "else_if")
    return [start + parts[0], *(say("further") + part for part in parts[1:])]


def notes(book: Rulebook, entries: Sequence[Entry]) -> list[str]:
    return book.wording.notes(test for entry in entries for test in entry.tests)


def heading(book: Rulebook, number: int) -> str:
    target, trees = literals.name(book.model.target), len(book.model.trees)
    if trees == 1:
        return book.title() if book.model.is_list else book.say("tree_title", target)
    return book.say("one_tree_title", number, f"{trees:,}", target)


def tally(
    say: Phrases, classes: Sequence[Label], rows: float | None, counts: Sequence[float]
) -> str:
    """As in "14 rows: no = 5, yes = 9". Of many classes, only those that are present."""
    if rows is None:
        return ""
    parts = [
        say("class_count", say.label(label), literals.amount(count))
        for label, count in zip(classes, counts, strict=False)
        if count or len(classes) <= 3
    ]
    size = say.count("row", rows)
    return say("tally", size, say.join("clauses", parts)) if parts else size


def entropy(counts: Sequence[float]) -> float:
    rows = sum(counts)
    return sum(count / rows * log2(rows / count) for count in counts if count)


def _spans(tree: Tree) -> dict[int, slice]:
    """By position, the part of `tree.leaves` that lies below each node."""
    spans = {leaf: slice(i, i + 1) for i, leaf in enumerate(tree.leaves)}
    for position in reversed(range(len(tree.nodes))):
        if not isinstance(node := tree.nodes[position], Leaf):
            spans[position] = slice(spans[node.children[0]].start, spans[node.children[-1]].stop)
    return spans


def _busiest(
    tree: Tree, spans: dict[int, slice], max_depth: int | None, max_ends: float
) -> dict[int, Split]:
    """The splits to show, parents first: those with most rows or, if not known, the highest."""
    rows_before = list(accumulate((leaf.support or 0 for leaf in tree.leaf_nodes), initial=0.0))
    opened: dict[int, Split] = {}
    ends, pending = 1, [(0.0, 0, 0)]
    while pending:
        _, depth, position = heapq.heappop(pending)
        node = tree.nodes[position]
        if isinstance(node, Leaf | Conjunction) or depth == max_depth:
            continue
        if opened and ends + len(node.children) - 1 > max_ends:
            continue
        opened[position] = node
        ends += len(node.children) - 1
        for child in node.children:
            rows = rows_before[spans[child].stop] - rows_before[spans[child].start]
            heapq.heappush(pending, (-rows, depth + 1, child))
    return opened
