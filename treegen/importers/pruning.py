"""Drops the branches that no row can reach."""

from collections.abc import Sequence

from treegen.ir.conditions import Condition, Within, both
from treegen.ir.features import Feature
from treegen.ir.trees import Node, Split


def reachable(nodes: Sequence[Node], features: Sequence[Feature]) -> tuple[Node, ...]:
    """The tree without them, parents first. No node may have two parents."""
    kept: list[Node] = [nodes[0]]
    pending: list[tuple[int, int, dict[int, Condition]]] = [(0, 0, {})]
    while pending:
        position, slot, path = pending.pop()
        node = kept[slot] = nodes[position]
        if not isinstance(node, Split):
            continue
        earlier, ways = path.get(node.feature), []
        for branch, child in enumerate(node.children):
            step = node.condition(branch)
            condition = both(earlier, step) if earlier else step
            if _can_hold(condition, features[node.feature]):
                ways.append((child, {**path, node.feature: condition}))
        if len(ways) == 1:
            pending.append((ways[0][0], slot, path))
            continue
        slots = (len(kept), len(kept) + 1)
        kept[slot] = node._replace(children=slots)
        kept += node, node  # to be filled
        pending += ((child, at, way) for (child, way), at in zip(ways, slots, strict=True))
    return tuple(kept)


def _can_hold(condition: Condition, feature: Feature) -> bool:
    if condition.missing:
        return True
    if isinstance(condition, Within):
        return bool(condition.spans)
    if condition.negated:
        return feature.kind != "boolean" or len(condition.codes) < 2
    return bool(condition.codes)
