"""How flat rules account for missing values and new categories.

A rule says "or missing" only for a *stated* feature. For any other gap, and for a new category,
the reader skips the conditions on that value and takes the first rule that fits, in an order
that the closing note gives. That order visits first, at each split, the branch that such a value
takes, so the first rule that fits is the model's.
"""

from treegen.ir.trees import CategorySplit, Ensemble, Leaf, NumberSplit, Split, Tree


class Gaps:
    def __init__(self, model: Ensemble) -> None:
        self._features = model.features
        self.stated = {f for f in model.used_features if model.features[f].had_missing}
        # By feature, the categories that some split may treat unlike a new one.
        self.listed: dict[int, set[int]] = {}
        for tree in model.trees:
            for node in tree.nodes:
                if isinstance(node, NumberSplit):
                    if not node.thresholds:
                        self.stated.add(node.feature)
                elif isinstance(node, CategorySplit) and self._has_new(node):
                    self.listed.setdefault(node.feature, set()).update(*node.groups)
                    if node.missing != node.other:  # one order cannot serve both
                        self.stated.add(node.feature)

    def fallback(self, split: Split) -> int | None:
        """The branch for the values that conditions do not mention, if there can be any."""
        if isinstance(split, CategorySplit) and self._has_new(split):
            return split.other
        return None if split.feature in self.stated else split.missing

    def order(self, tree: Tree) -> list[int]:
        """Positions of the leaves, in the order in which to try their rules."""
        found, pending = [], [0]
        while pending:
            position = pending.pop()
            node = tree.nodes[position]
            if isinstance(node, Leaf):
                found.append(position)
            else:
                first = node.children[self.fallback(node) or 0]
                pending += [child for child in reversed(node.children) if child != first]
                pending.append(first)
        return found

    def _has_new(self, split: CategorySplit) -> bool:
        return self._features[split.feature].kind == "category"
