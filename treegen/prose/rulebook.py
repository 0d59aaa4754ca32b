"""All the rules of a model in one language, with the words that go before and after them."""

from bisect import bisect_right
from collections.abc import Hashable
from functools import cached_property
from itertools import accumulate

from treegen.ir.errors import TreegenError
from treegen.ir.rules import walk
from treegen.ir.trees import Ensemble, Leaf, Tree
from treegen.prose import literals
from treegen.prose.merging import Ids, merged
from treegen.prose.outcomes import combination, leaf_prediction
from treegen.prose.rule import Rule
from treegen.prose.wording import Wording

_LONGEST_ORDER_IN_NOTE = 60


class Rulebook:
    """Reads a tree only when one of its rules is asked for."""

    def __init__(self, model: Ensemble, lang: str = "en", merge: bool = False) -> None:
        self.model, self.merge = model, merge
        self.wording = Wording(model, lang)
        self.say = self.wording.say
        self._first_ids = list(accumulate((len(tree.leaves) for tree in model.trees), initial=1))
        self.size = self._first_ids[-1] - 1
        self._trees: dict[int, tuple[Tree, dict[int, Rule]]] = {}
        self._by_id: dict[int, Rule] = {}

    def rule(self, rule_id: int) -> Rule:
        """The rule that has or covers this id."""
        if not 1 <= rule_id <= self.size:
            raise TreegenError(f"there is no rule {rule_id}; ids run from 1 to {self.size}")
        if rule_id not in self._by_id:
            self._tree(bisect_right(self._first_ids, rule_id))
        return self._by_id[rule_id]

    def rules(self) -> list[Rule]:
        """In order of id."""
        return [rule for n in self._numbers() for rule in self._tree(n)[1].values()]

    def first_id(self, number: int) -> int:
        """Of the tree with this number."""
        return self._first_ids[number - 1]

    def title(self) -> str:
        return self.say("title", literals.name(self.model.target))

    def summary(self, shown: int | None = None) -> str:
        """The model's source and size, and what its figures describe."""
        say, trees = self.say, self.model.trees
        total = len(self.rules()) if self.merge else self.size
        size = say.count("rule", total)
        if shown is not None and shown != total:
            size = say("some_of", f"{shown:,}", size)
        if len(trees) > 1:
            size = say("in_trees", size, f"{len(trees):,}")
        parts = [say.join("clauses", [*filter(None, [literals.visible(self.model.source)]), size])]
        if any(rule.support is not None for rule in self._tree(1)[1].values()):
            parts.append(say("on_training"))
        if len(trees) > 1:
            parts.append(say("amounts_rounded"))
        return say.join("sentences", [say("stop", part) for part in parts])

    def intro(self) -> str:
        """How the trees combine; empty for a single tree."""
        return combination(self.model, self.say) if len(self.model.trees) > 1 else ""

    def note(self) -> str:
        """What a reader must know to place any row; empty if the rules say it all."""
        say, wording = self.say, self.wording
        for rule in self.rules():  # the note depends on how every condition was put
            _ = rule.conditions
        parts = []
        if stated := sorted(wording.gaps.stated):
            names = say.series("or", [wording.names[feature] for feature in stated])
            parts.append(say("note_stated", names) if self._unstated else say("note_all_stated"))
        if self._gap:
            order = self._short_order or say("order_below")
            parts.append(say("note_order", self._gap, order))
        if unnamed := self._unnamed():
            parts.append(say("note_unnamed", say.join("semicolon", unnamed)))
        return say.join("sentences", parts + wording.caveats())

    def orders(self) -> dict[int, str]:
        """By tree, the lines that follow the note if its order is too long to stand in it."""
        if not self._gap or self._short_order:
            return {}
        if len(self.model.trees) == 1:
            return {1: self.say("order", self._order(1))}
        return {n: self.say("tree_order", n, self._order(n)) for n in self._numbers()}

    @cached_property
    def _unstated(self) -> bool:
        return len(self.wording.gaps.stated) < len(self.model.used_features)

    @cached_property
    def _gap(self) -> str:
        """Words for the values that no condition mentions."""
        gaps = self.wording.gaps
        keys = ["other_value_missing" if gaps.stated else "value_missing"] * self._unstated
        keys += ["category_new"] * bool(gaps.listed)
        return self.say.series("or", [self.say(key) for key in keys])

    @cached_property
    def _short_order(self) -> str:
        order = self._order(1) if len(self.model.trees) == 1 else ""
        return self.say("order_here", order) if 0 < len(order) <= _LONGEST_ORDER_IN_NOTE else ""

    def _order(self, number: int) -> str:
        tree, rules = self._tree(number)
        ids = (i for position in self.wording.gaps.order(tree) for i in rules[position].ids)
        return self.say.join("comma", literals.runs(ids))

    def _unnamed(self) -> list[str]:
        """The known categories that a reader would otherwise take for new ones, and misplace."""
        say, wording, found = self.say, self.wording, []
        for feature, listed in sorted(wording.gaps.listed.items()):
            categories = self.model.features[feature].categories
            if codes := sorted(listed - wording.named[feature]):
                values = say.join("comma", [say.value(categories[code]) for code in codes])
                found.append(say("categories_of", wording.names[feature], values))
        return found

    def _numbers(self) -> range:
        return range(1, len(self.model.trees) + 1)

    def _tree(self, number: int) -> tuple[Tree, dict[int, Rule]]:
        """The tree, merged if that was asked for, and its rules by the position of their leaf."""
        if number not in self._trees:
            tree = self.model.trees[number - 1]
            rates = _base_rates(tree)
            ids: dict[int, Ids] = {
                leaf: (i,) for i, leaf in enumerate(tree.leaves, self.first_id(number))
            }
            if self.merge:
                tree, ids = merged(tree, ids, self._outcome)
            rules = {}
            for position, _, _, path in walk(tree):
                leaf = tree.nodes[position]
                if isinstance(leaf, Leaf):
                    rule = Rule(self.wording, ids[position], number, (*path.values(),), leaf, rates)
                    rules[position] = rule
                    self._by_id.update(dict.fromkeys(rule.ids, rule))
            self._trees[number] = tree, rules
        return self._trees[number]

    def _outcome(self, leaf: Leaf) -> Hashable:
        return leaf.value if len(self.model.trees) > 1 else leaf_prediction(self.model, leaf)


def _base_rates(tree: Tree) -> tuple[float, ...]:
    counts = (node.counts for node in tree.nodes if isinstance(node, Leaf) and node.counts)
    totals = [sum(column) for column in zip(*counts, strict=True)]
    rows = sum(totals)
    return tuple(total / rows for total in totals) if rows else ()
