"""A model's rules in one language, with the paragraphs that go before and after them."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, chain

from treegen.ir import rules as ir
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.trees import Ensemble, Leaf, Tally
from treegen.prose import literals
from treegen.prose.held_out import HeldOut, held_out_mean, held_out_rate
from treegen.prose.merging import Positions, merged
from treegen.prose.outcomes import addition, combination, contribution, names_class, verdict
from treegen.prose.wording import Wording
from treegen.rewrite.figures import pooled_tally


class Rule:
    """One IF-THEN rule. Figures describe the model's counted rows, and are None where not known.

    id          as `Model.apply` gives it
    ids         the ids that it covers: several if it was merged
    tree        counts from 1
    position    its place in its tree or list, from 1
    prediction  the label or number; in an ensemble, the class it favours or the amount it adds
    support     the rows that fire it
    confidence  the share of them in the predicted class
    rate        the share of them in the positive class, if the model names one
    lift        rate, or else confidence, over that class's share of all rows
    held_out    its figures on rows that the model did not learn from
    comment     what a person wrote beside it
    """

    def __init__(
        self,
        book: "Rulebook",
        source: ir.Rule,
        ids: tuple[int, ...],
        position: int,
        base_rates: Sequence[float],
        tally: Tally | None = None,
        comment: str = "",
    ) -> None:
        model, leaf = book.model, source.leaf
        self._book, self._base_rates, self.source = book, base_rates, source
        self.id, self.ids, self.tree, self.position = source.id, ids, source.tree + 1, position
        self.support, self.comment = leaf.support, comment
        self.prediction = source.answer.prediction if source.answer else contribution(model, leaf)
        self.confidence: float | None = None
        self.rate: float | None = None
        self.lift: float | None = None
        if any(leaf.counts) and names_class(model, leaf):
            self.confidence = self._share(model.classes.index(self.prediction))
            self.rate = None if book.positive is None else self._share(book.positive)
            self.lift = self._lift(self._shown_class)
        self.held_out = None if tally is None else self._held_out(tally)

    @property
    def counts(self) -> dict[Label, float]:
        """Its rows by class; empty where not known."""
        return dict(zip(self._book.model.classes, self.source.leaf.counts, strict=False))

    @property
    def conditions(self) -> tuple[str, ...]:
        """In words, one per column."""
        return tuple(map(self._book.wording.sentence, self.source.tests))

    @property
    def standalone_conditions(self) -> tuple[str, ...]:
        """Conditions that are true in any order of the rules: in a list, they name earlier ones."""
        book, say = self._book, self._book.say
        earlier = book.ids[: self.position - 1] if book.model.is_list else ()
        if not earlier or (book.stands_alone and not self.is_otherwise):
            return self.conditions or (self.premise,)
        key = "unless_rules" if len(earlier) > 1 else "unless_rule"
        return *self.conditions, say(key, say.join("comma", literals.runs(earlier)))

    @property
    def tests(self) -> tuple[ir.ColumnTest, ...]:
        """The conditions as data."""
        return tuple(ir.column_test(self._book.model, test) for test in self.source.tests)

    @property
    def is_otherwise(self) -> bool:
        """Whether it closes an ordered list."""
        return self._book.model.is_list and not self.source.tests

    @property
    def premise(self) -> str:
        """The IF part. In a list, it applies to the rows that fit no earlier rule."""
        say = self._book.say
        nothing = "no_other_rule" if self.is_otherwise else "always"
        return say.join("conjunction", self.conditions) or say(nothing)

    @property
    def outcome(self) -> str:
        """The THEN part."""
        model, say = self._book.model, self._book.say
        if self.source.answer:
            return verdict(model, self.prediction, say)
        return addition(model, model.trees[self.source.tree], self.source.leaf, say)

    @property
    def named_lift(self) -> tuple[float, str] | None:
        """The lift to print, and the name of its class if that is not the expected one.

        A rule can predict a class that is rarer among its rows than overall. What sets those
        rows apart is then the class that is most over-represented.
        """
        if self.lift is None:
            return None
        if self.rate is not None or round(self.lift, 1) >= 1:
            return self.lift, ""
        classes = self._book.model.classes
        lift, index = max((self._lift(i) or 0, i) for i in range(len(classes)))
        return lift, self._book.say.label(classes[index])

    @property
    def evidence(self) -> str:
        """As in "212 rows, 91% correct, 2.4x the base rate"."""
        say = self._book.say
        parts = [] if self.support is None else [say.count("row", self.support)]
        if self.confidence is not None:
            parts.append(self._book.share(self.confidence if self.rate is None else self.rate))
        if named := self.named_lift:
            lift, label = named
            parts.append(say("base_rate_of" if label else "base_rate", f"{lift:,.1f}", label))
        return say.join("clauses", parts)

    @property
    def held_out_evidence(self) -> str:
        """As in "held out: 50 rows, 28% yes, 95% interval 17% to 42%"; empty if there were none."""
        book, say, found = self._book, self._book.say, self.held_out
        if found is None:
            return ""
        parts = [say.count("row", found.rows)]
        if found.value is not None:
            is_rate = bool(book.model.classes)
            share = book.share(found.value, held_out=True)
            parts.append(share if is_rate else say("mean", book.show(found.value)))
        if interval := book.interval(found):
            parts.append(say("interval", interval))
        text = say("held_out", say.join("clauses", parts))
        return say.join("semicolon", [text, say("failed")]) if found.held_up is False else text

    def __str__(self) -> str:
        say = self._book.say
        if self.is_otherwise:
            return say("otherwise") + self.outcome
        follows = self._book.model.is_list and self.position > 1
        return say("else_sentence" if follows else "sentence", self.premise, self.outcome)

    def __repr__(self) -> str:
        return f"<Rule {self.id}: {self}>"

    @property
    def _shown_class(self) -> int:
        book = self._book
        return book.model.classes.index(self.prediction) if book.positive is None else book.positive

    def _held_out(self, tally: Tally) -> HeldOut:
        if not self._book.model.classes:
            return held_out_mean(tally, float(self.prediction), self.support)
        is_low = self.rate is not None and self.lift is not None and self.lift < 1
        return held_out_rate(tally, self._shown_class, self.source.leaf.counts, is_low)

    def _share(self, index: int) -> float:
        return self.source.leaf.counts[index] / sum(self.source.leaf.counts)

    def _lift(self, index: int) -> float | None:
        base_rate = self._base_rates[index] if self._base_rates else 0
        return self._share(index) / base_rate if base_rate else None


class Rulebook:
    """Reads a tree only when one of its rules is asked for."""

    def __init__(self, model: Ensemble, lang: str = "en", merge: bool = False) -> None:
        # Neighbours in a list are not siblings, so a list has nothing to merge.
        self.model, self.merge = model, merge and not model.is_list
        self.wording = Wording(model, lang)
        self.say = self.wording.say
        self._starts = list(accumulate((len(tree.leaves) for tree in model.trees), initial=0))
        self.size = self._starts[-1]
        self.ids: Sequence[int] = model.trees[0].ids or range(1, self.size + 1)  # in rule order
        self.positive = model.provenance.positive if len(model.trees) == 1 else None
        self._trees: dict[int, list[Rule]] = {}
        self._by_id: dict[int, Rule] = {}

    def rule(self, rule_id: int) -> Rule:
        """The rule that has or covers this id."""
        if rule_id not in self._by_id:
            if int(rule_id) not in self.ids:
                ids = ", ".join(literals.runs(sorted(self.ids)))
                raise TreegenError(f"there is no rule {rule_id}; the ids are {ids}")
            self.rules_of(min(bisect_right(self._starts, rule_id - 1), len(self.model.trees)))
        return self._by_id[rule_id]

    def rules(self) -> list[Rule]:
        """Tree by tree, and from left to right."""
        return [*chain.from_iterable(map(self.rules_of, range(1, len(self.model.trees) + 1)))]

    def rules_of(self, number: int) -> list[Rule]:
        """Of the tree with this number, counting from 1."""
        if number not in self._trees:
            rules = self._trees[number] = self._read(number - 1)
            self._by_id.update((i, rule) for rule in rules for i in rule.ids)
        return self._trees[number]

    def ids_of(self, number: int) -> Sequence[int]:
        return self.ids[self._starts[number - 1] : self._starts[number]]

    @cached_property
    def stands_alone(self) -> bool:
        """Whether this is a list in which order changes no label: its rules all give one class."""
        if not (self.model.is_list and self.model.classes):
            return False
        *rules, otherwise = self.rules()
        return (
            {rule.prediction for rule in rules} == {rules[0].prediction} != {otherwise.prediction}
        )

    def share(self, share: float, *, held_out: bool = False) -> str:
        """The share that rules show, as in "91% correct" or "30% yes"."""
        text = literals.percent(share)
        if self.positive is not None:
            return self.say("share_of", text, self.say.label(self.model.classes[self.positive]))
        # Held-out rows have real answers, even where the other figures describe another model's.
        return self.say("agrees" if self.imitates and not held_out else "correct", text)

    def show(self, value: float) -> str:
        """A held-out rate or mean."""
        return literals.percent(value) if self.model.classes else literals.rounded(value, 4)

    def interval(self, found: HeldOut) -> str:
        if found.low is None or found.high is None:
            return ""
        return self.say("from_to", self.show(found.low), self.show(found.high))

    @property
    def imitates(self) -> bool:
        return self.model.provenance.figures == "imitation"

    def title(self) -> str:
        return self.say("title", literals.name(self.model.target))

    def summary(self, shown: int | None = None) -> str:
        """The model's source and size, and how it and its figures were made."""
        say, trees = self.say, self.model.trees
        total = len(self.rules()) if self.merge else self.size
        size = say.count("rule", total)
        if shown is not None and shown != total:
            size = say("some_of", f"{shown:,}", size)
        if len(trees) > 1:
            size = say("in_trees", size, f"{len(trees):,}")
        opening = say.join("clauses", [*filter(None, [literals.visible(self.model.source)]), size])
        parts = [say("stop", opening), *self.provenance()]
        if len(trees) > 1:
            parts.append(say("amounts_rounded"))
        return say.join("sentences", parts)

    def provenance(self, *, training: bool = True) -> list[str]:
        """Sentences on how the labels and figures were made; with `training`, the usual one too."""
        say, model, about = self.say, self.model, self.model.provenance
        parts = []
        is_counted = any(leaf.support is not None for leaf in model.trees[0].leaf_nodes)
        if self.imitates or (is_counted and (training or about.figures != "training")):
            parts.append(say(f"figures_{about.figures}"))
        if about.fidelity is not None and model.classes:
            parts.append(say("fidelity", literals.percent(about.fidelity, decimals=1)))
        elif about.fidelity is not None:
            parts.append(say("fidelity_r2", f"{about.fidelity:.3f}"))
        if about.sample_rows is not None:
            parts.append(say("sampled", say.count("row", about.sample_rows)))
        if self.positive is not None and (rates := _base_rates(model.trees[0].leaf_nodes)):
            label = say.label(model.classes[self.positive])
            parts.append(say("positive", label, literals.percent(rates[self.positive])))
        if about.class_weights:
            parts.append(say("class_weights", self._by_class(about.class_weights)))
        if about.decided_by == "costs":
            parts.append(say("decided_costs", self._by_class(about.decided_at)))
        elif about.decided_by:
            at = say.join("comma", [literals.rounded(100 * x) + "%" for x in about.decided_at])
            parts.append(say(f"decided_{about.decided_by}", at))
        return parts

    def intro(self) -> str:
        """How to apply a list or an ensemble; empty for a single tree."""
        if len(self.model.trees) > 1:
            return combination(self.model, self.say)
        if not self.model.is_list:
            return ""
        first = self.rules()[0]
        parts = [
            self.say("any_rule", first.outcome) if self.stands_alone else self.say("first_rule")
        ]
        if any(rule.support is not None for rule in self.rules()):
            parts.append(self.say("first_rule_counts"))
        return self.say.join("sentences", parts)

    def note(self, rules: Iterable[Rule]) -> str:
        """How to read the conditions of these rules."""
        tests = chain.from_iterable(rule.source.tests for rule in rules)
        return self.say.join("sentences", self.wording.notes(tests))

    def _by_class(self, numbers: Sequence[float]) -> str:
        pairs = zip(map(self.say.label, self.model.classes), numbers, strict=False)
        parts = [self.say("class_count", label, literals.rounded(x, 3)) for label, x in pairs]
        return self.say.join("clauses", parts)

    def _read(self, index: int) -> list[Rule]:
        model, tree = self.model, self.model.trees[index]
        answers = ir.answers_of(model) if len(model.trees) == 1 else {}
        ids = dict(zip(tree.leaves, self.ids_of(index + 1), strict=True))
        tallies = dict(zip(tree.leaves, tree.held_out, strict=False))
        comments = dict(zip(tree.leaves, tree.comments, strict=False))
        rates = _base_rates(tree.leaf_nodes)
        covers: dict[int, Positions] = {}
        if self.merge:
            leaves = zip(tree.leaves, tree.leaf_nodes, strict=True)
            outcomes = {p: answers[p].prediction if answers else leaf.value for p, leaf in leaves}
            tree, covers = merged(tree, outcomes)
        rules: list[Rule] = []
        for position, _, _, path in ir.walk(tree):
            if isinstance(leaf := tree.nodes[position], Leaf):
                own = covers.get(position, (position,))
                source = ir.Rule(ids[own[0]], index, (*path.values(),), leaf, answers.get(own[0]))
                tally = pooled_tally([tallies[p] for p in own]) if tallies else None
                comment = "\n".join(filter(None, map(comments.get, own))) if comments else ""
                own_ids = tuple([ids[p] for p in own])
                rules.append(Rule(self, source, own_ids, len(rules) + 1, rates, tally, comment))
        return rules


def _base_rates(leaves: Sequence[Leaf]) -> tuple[float, ...]:
    """Each class's share of all rows; empty if some rule's rows are not known."""
    counts = [leaf.counts for leaf in leaves if leaf.support != 0]
    totals = [sum(column) for column in zip(*counts, strict=False)]
    rows = sum(totals)
    return tuple(total / rows for total in totals) if rows else ()
