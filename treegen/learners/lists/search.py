"""Local search for the list with the least `loss + penalty * length`.

To fit one rule, take the rows that reach its place. Each has a *gain*: its loss under the rest of
the list, less its loss under this rule. One histogram of the gains then gives the best condition
to add, drop or exchange. Around that stands iterated local search (Lourenço, Martin and Stützle,
2003): remove a few rules, grow new ones from badly predicted rows, and keep the result if better.
"""

from copy import copy
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from treegen.learners.arrays import Bools, Floats, Ints
from treegen.learners.lists.bins import BinnedColumns
from treegen.learners.lists.losses import Loss

RULE_COST = 0.5  # in conditions
_TINY = 1e-7  # a smaller gain is rounding
_PATIENCE = 8
_MOST_STEPS = 12  # in fitting one rule's conditions

Masks = dict[int, Bools]  # column -> the bins that pass


@dataclass(frozen=True)
class Problem:
    columns: BinnedColumns
    labels: Ints
    weights: Floats  # zero for the rows that are held out
    loss: Loss
    max_rules: int  # without the closing "otherwise"
    max_conditions: int
    min_rows: int


class Rule(NamedTuple):
    masks: Masks
    holds: Bools  # for each row
    losses: Floats  # its prediction
    cost: float


class RuleList:
    """The rules, and for each row the rule that it fires and its loss there."""

    def __init__(self, problem: Problem, random: np.random.Generator) -> None:
        self.problem, self._random = problem, random
        self.penalty = 0.0
        everyone = np.ones(len(problem.labels), np.bool_)
        self.rules = [Rule({}, everyone, self._fitted(everyone), 0.0)]
        self.fired = np.zeros(len(everyone), np.intp)
        self.losses = self.rules[0].losses[problem.labels]

    def copy(self) -> Self:
        twin = copy(self)
        twin.rules, twin.fired, twin.losses = [*self.rules], self.fired.copy(), self.losses.copy()
        return twin

    @property
    def length(self) -> float:
        return sum(rule.cost for rule in self.rules)

    @property
    def objective(self) -> float:
        return float(self.losses @ self.problem.weights) + self.penalty * self.length

    def settle(self) -> None:
        """Refit the rules and add new ones, until several tries in a row have added none."""
        patience = _PATIENCE + len(self.rules) // 8
        self.refit_all()
        failures, added, best = 0, 0, self.objective
        while failures < patience:
            # Only a new best counts. A refit may drop a rule that has too few rows left, and
            # growing that rule again would go on for ever.
            best = min(best, self.objective)
            self.grow_rule()
            failures = 0 if self.objective < best - _TINY else failures + 1
            best = min(best, self.objective)
            added += not failures
            if added > len(self.rules) // 4 or (added and failures == patience):
                self.refit_all()
                added = 0

    def perturbed(self) -> Self:
        """A copy with a few rules removed, and others grown from the rows that they leave."""
        twin, random = self.copy(), self._random
        for _ in range(min(len(twin.rules) - 1, int(random.integers(1, 3)))):
            twin._remove(int(random.integers(len(twin.rules) - 1)))
        if random.random() < 0.2:
            twin._refit_otherwise()
        failures = 0
        while failures < 2:
            before = twin.objective
            twin.grow_rule(twin.losses > self.losses + _TINY)
            failures += twin.objective >= before - _TINY
        # Only the rules that gained or lost rows can have a better form now.
        known = {id(rule): place for place, rule in enumerate(self.rules)}
        was = np.array([known.get(id(rule), -1) for rule in twin.rules])
        moved = np.bincount(twin.fired[was[twin.fired] != self.fired], minlength=len(was))
        for rule in [twin.rules[place] for place in np.argsort(-moved)[:3] if moved[place]]:
            twin._refit(rule)
        return twin

    def finish(self) -> None:
        """Refit every rule, and remove any that later changes have left with too few rows."""
        self.refit_all()
        while len(self.rules) > 1:
            rows = np.bincount(self.fired, self.problem.weights > 0, len(self.rules))
            if rows.min() >= self.problem.min_rows:
                break
            # If it is the closing "otherwise" that has too few, it takes over the rule before it.
            self._remove(min(int(rows.argmin()), len(self.rules) - 2))

    def refit_all(self) -> None:
        for rule in reversed(self.rules.copy()):
            self._refit(rule)

    def grow_rule(self, seeds: Bools | None = None) -> None:
        """Grow a rule round one badly predicted row, and add it if it is worth its cost."""
        problem, random = self.problem, self._random
        chances = self.losses * problem.weights
        if seeds is not None and chances @ seeds:
            chances *= seeds
        chances = chances.cumsum()
        if chances[-1] <= self.penalty * (seeds is None):
            return
        seed = int(chances.searchsorted(chances[-1] * (1 - random.random())))
        losses = problem.loss.better_for(problem.labels[seed], self.losses[seed], random)
        place = int(random.choice([0, self.fired[seed], random.integers(self.fired[seed] + 1)]))
        masks = self._fit_conditions({}, *self._gains(losses, place), seed)
        if len(self.rules) <= problem.max_rules:
            self._insert_if_worthwhile(masks, losses, place)
        else:
            self._exchange(masks, losses, place)

    def _exchange(self, masks: Masks, losses: Floats, place: int) -> None:
        """The list is full, so a new rule must push out the one that is missed least."""
        longer = self.copy()
        longer._insert_if_worthwhile(masks, losses, place)
        options = [self]
        for leaving in range(len(self.rules) if len(longer.rules) > len(self.rules) else 0):
            options.append(longer.copy())
            options[-1]._remove(leaving)
        best = min(options, key=lambda option: option.objective)
        self.rules, self.fired, self.losses = best.rules, best.fired, best.losses

    def _refit(self, rule: Rule) -> None:
        """Take the rule out, and put back its best form at its best place, if any."""
        place = next(place for place, other in enumerate(self.rules) if other is rule)
        if place == len(self.rules) - 1:
            self._refit_otherwise()
            return
        self._remove(place)
        masks = self._fit_conditions(rule.masks, *self._gains(rule.losses, place))
        self._insert_if_worthwhile(masks, rule.losses, place)

    def _refit_otherwise(self) -> None:
        rows = self.fired == len(self.rules) - 1
        self.rules[-1] = self.rules[-1]._replace(losses=self._fitted(rows))
        self.losses[rows] = self.rules[-1].losses[self.problem.labels[rows]]

    def _fitted(self, rows: Bools | Ints) -> Floats:
        problem = self.problem
        counts = np.bincount(problem.labels[rows], problem.weights[rows], problem.loss.classes)
        return problem.loss.fitted(counts.astype(np.float64))

    def _gains(self, losses: Floats, place: int) -> tuple[Ints, Floats]:
        """The rows for which a rule at this place would make a difference, and how much."""
        gains = (self.losses - losses.take(self.problem.labels)) * self.problem.weights
        rows = np.flatnonzero((self.fired >= place) & (gains != 0))
        return rows, gains.take(rows)

    def _fit_conditions(
        self, masks: Masks, rows: Ints, gains: Floats, seed: int | None = None
    ) -> Masks:
        """Make the best change to the conditions, again and again, while any is a gain."""
        columns = self.problem.columns
        if seed is not None:
            masks = self._first_conditions(rows, gains, seed)
        masks = dict(masks)
        failing = {column: ~columns.passes(column, mask, rows) for column, mask in masks.items()}
        for _ in range(_MOST_STEPS):
            used = list(masks)
            histograms = self._histograms(rows, gains, list(failing.values()))
            # Row 0 is for adding a condition, and row i for replacing or dropping the i-th.
            totals = histograms[:, : columns.sizes[0]].sum(axis=1)
            freed = self.penalty * np.array([0, *(columns.cost(c, masks[c]) for c in used)])
            options = columns.best_gains(histograms, self.penalty)
            own = options[range(1, len(used) + 1), used]
            options[:, used] = -np.inf
            options[range(1, len(used) + 1), used] = own
            if len(used) >= self.problem.max_conditions:
                options[0] = -np.inf
            options = np.column_stack([totals + _TINY / 2, options]) + freed[:, None]
            leaving, choice = divmod(int(options.argmax()), options.shape[1])
            if options[leaving, choice] < totals[0] + _TINY:
                break
            if leaving:
                del masks[used[leaving - 1]], failing[used[leaving - 1]]
            if choice:
                masks[choice - 1] = columns.best_mask(choice - 1, histograms[leaving], self.penalty)
                failing[choice - 1] = ~columns.passes(choice - 1, masks[choice - 1], rows)
        return masks

    def _first_conditions(self, rows: Ints, gains: Floats, seed: int) -> Masks:
        """Narrow down on the seed row, with the rows that would lose weighted down.

        At full weight, no single condition is a gain where most rows would lose.
        """
        columns, masks = self.problem.columns, Masks()
        strictness = self._random.uniform(0, 0.6) ** 2
        while len(masks) < self.problem.max_conditions:
            won, lost = gains[gains > 0].sum(), -gains[gains < 0].sum()
            if won > 2 * lost or won < self.penalty:
                break
            factor = min(won / lost, 1) ** (1 - strictness)
            histograms = self._histograms(rows, np.where(gains > 0, gains, gains * factor), [])
            bonus = won + self.penalty  # so large that the best condition takes the seed
            histograms[0, columns.numbered[seed]] += bonus
            [options] = columns.best_gains(histograms, self.penalty * factor)
            options[list(masks)] = -np.inf
            column = int(options.argmax())
            if options[column] <= bonus + won - factor * lost + _TINY:
                break
            masks[column] = columns.best_mask(column, histograms[0], self.penalty * factor)
            passing = columns.passes(column, masks[column], rows)
            rows, gains = rows[passing], gains[passing]
        return masks

    def _histograms(self, rows: Ints, gains: Floats, failing: list[Bools]) -> Floats:
        """Gains by bin: of the rows that pass all conditions, then all but each condition."""
        columns = self.problem.columns
        size = int(columns.starts[-1])
        if failing:
            failures = np.array(failing)
            near = np.flatnonzero(failures.sum(axis=0, dtype=np.uint8) <= 1)
            rows, gains = rows.take(near), gains.take(near)
            offsets = np.arange(size, size * (len(failing) + 1), size) @ failures.take(near, axis=1)
            cells = columns.numbered.take(rows, axis=0) + offsets[:, None]
        else:
            cells = columns.numbered.take(rows, axis=0)
        repeated = gains.repeat(len(columns.sizes))
        sums = np.bincount(cells.ravel(), repeated, size * (len(failing) + 1))
        histograms = sums.astype(np.float64, copy=False).reshape(-1, size)
        histograms[1:] += histograms[0]
        return histograms

    def _insert_if_worthwhile(self, masks: Masks, losses: Floats, place: int) -> None:
        problem, columns = self.problem, self.problem.columns
        if not masks:
            return
        holds = np.logical_and.reduce([columns.passes(*pair) for pair in masks.items()])
        rows = np.flatnonzero(holds)
        fired, labels, weights = self.fired[rows], problem.labels[rows], problem.weights[rows]
        losses = self._fitted(rows[fired >= place])
        gains = np.bincount(fired, (self.losses[rows] - losses[labels]) * weights, len(self.rules))
        by_place = gains[::-1].cumsum()[::-1]
        if by_place.max() > by_place[place] + _TINY:
            place = int(by_place.argmax())
        cost = RULE_COST + sum(columns.cost(*pair) for pair in masks.items())
        taken = rows[fired >= place]
        if by_place[place] <= cost * self.penalty or len(taken) < problem.min_rows:
            return
        self.rules.insert(place, Rule(masks, holds, losses, cost))
        self.fired += self.fired >= place
        self.fired[taken], self.losses[taken] = place, losses[problem.labels[taken]]

    def _remove(self, place: int) -> None:
        del self.rules[place]
        rows = np.flatnonzero(self.fired == place)
        self.fired -= self.fired > place
        later = self.rules[place:]
        first = np.array([rule.holds.take(rows) for rule in later]).argmax(axis=0)
        self.fired[rows] = place + first
        self.losses[rows] = np.array([rule.losses for rule in later])[
            first, self.problem.labels[rows]
        ]
