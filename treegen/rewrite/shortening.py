"""A tree as a short ordered list that gives every possible row the same label."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, islice

from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.rules import Rule, rules_of
from treegen.ir.trees import Ensemble, Leaf, Tally, Tree, ordered_list
from treegen.rewrite.boxes import Box, BoxIndex, Space, bits
from treegen.rewrite.covering import Labelled, cost, shortest_cover
from treegen.rewrite.figures import counted_leaf, pooled_tally, with_answers
from treegen.rewrite.reachability import RuleBoxes

MOST_REGIONS = 20_000


def shortened(model: Ensemble, alone: Collection[Label] = ()) -> Ensemble:
    """The rules for the classes in `alone` come first, and each is true whatever the others say."""
    if len(model.trees) > 1:
        raise TreegenError(
            f"shorten takes a single tree or list, and this model has {len(model.trees):,} trees; "
            "distill gives a short list that imitates it"
        )
    [tree] = model.trees
    if len(tree.leaves) > MOST_REGIONS:
        raise TreegenError(
            f"the model has {len(tree.leaves):,} rules, and shorten takes up to {MOST_REGIONS:,}"
        )
    rules = list(rules_of(model))
    predictions = [rule.answer.prediction for rule in rules if rule.answer]
    outcomes = list(model.classes or dict.fromkeys(predictions))
    numbers = {outcome: number for number, outcome in enumerate(outcomes)}
    space = Space(model.features, chain.from_iterable(rule.tests for rule in rules))
    old = RuleBoxes(space, [rule.tests for rule in rules], disjoint=not tree.is_list)
    regions = _regions(old, range(len(rules)) if tree.is_list else _smaller_first(tree))
    labelled = [Labelled(box, numbers[predictions[rule]]) for rule, box in regions]
    new = shortest_cover(space, labelled, {numbers[label] for label in alone})
    # Cutting a list into regions can leave more of them than it had rules.
    is_shorter = cost(new) < cost(Labelled(box, 0) for box in old.boxes) and len(new) <= len(rules)
    if tree.is_list and not alone and not is_shorter:
        return model
    tallies = _derived_tallies(BoxIndex(space, (rule.box for rule in new)), regions, rules)
    *leaves, otherwise = (
        _leaf(model, outcomes[rule.label], tally) for rule, tally in zip(new, tallies, strict=True)
    )
    pairs = [(space.tests(rule.box), leaf) for rule, leaf in zip(new, leaves, strict=False)]
    source = model.source.removesuffix(", shortened")
    result = with_answers(model, ordered_list(pairs, otherwise))
    return replace(result, source=f"{source}, shortened" if source else "shortened")


def _smaller_first(tree: Tree) -> list[int]:
    """The rules' positions, with each split's smaller branches before its larger ones.

    Once the smaller branch has its rules, those of the larger need not test that split.
    """
    sizes = [1] * len(tree.nodes)
    for position in reversed(range(len(tree.nodes))):
        if not isinstance(node := tree.nodes[position], Leaf):
            sizes[position] = sum(sizes[child] for child in node.children)
    rule_at = {position: number for number, position in enumerate(tree.leaves)}
    order, pending = [], [0]
    while pending:
        position = pending.pop()
        if isinstance(node := tree.nodes[position], Leaf):
            order.append(rule_at[position])
        else:
            pending += sorted(node.children, key=lambda child: -sizes[child])
    return order


def _regions(old: RuleBoxes, order: Sequence[int]) -> list[tuple[int, Box]]:
    """Boxes that hold every row once, each with the rule that its rows fire."""
    pieces = ((rule, box) for rule in order for box in old.region(rule, {}))
    regions = list(islice(pieces, MOST_REGIONS + 1))
    if len(regions) > MOST_REGIONS:
        raise TreegenError(
            f"this list's rules overlap in more than {MOST_REGIONS:,} ways, which is too many to "
            "shorten exactly; distill gives a short list that imitates it"
        )
    return regions


def _derived_tallies(
    new: BoxIndex, regions: list[tuple[int, Box]], rules: list[Rule]
) -> list[Tally | None]:
    """A new rule's figures are known only if it takes each old rule's rows whole or not at all."""
    takers = [0] * len(rules)  # for each old rule, the set of new rules that some row of it fires
    for rule, box in regions:
        for number in bits(new.meeting(box, new.all)):
            takers[rule] |= 1 << number
            if next(new.remainder(box, takers[rule] % (2 << number)), None) is None:
                break
    taken: list[list[Tally] | None] = [[] for _ in new.boxes]
    for old, own in zip(rules, takers, strict=True):
        tally = Tally(old.leaf.support or 0.0, old.leaf.counts)
        for number in bits(own if old.leaf.support != 0 else 0):
            parts, is_known = taken[number], own.bit_count() == 1 and tally.rows
            taken[number] = [*parts, tally] if is_known and parts is not None else None
    return [pooled_tally(parts) if parts else None for parts in taken]


def _leaf(model: Ensemble, outcome: Label, tally: Tally | None) -> Leaf:
    if not model.classes:
        return Leaf((float(outcome),), tally.rows if tally else None)
    label = model.classes.index(outcome)
    return counted_leaf(tally, label, tally.counts) if tally else Leaf((), label=label)
