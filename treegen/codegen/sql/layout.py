"""A model as a chain of SELECTs, called steps, of which each reads the one before.

    inputs    reads each column once
    filled    moves missing numbers to one end, so that each test is one comparison
    trees     gives each tree a column, a batch at a time
    scores    adds those to running totals in the model's own order, which settles its ties
    stage     works out the variables of the output stage that need only earlier steps

A single tree or list needs only the first. Where there can be no steps, every use of a value
repeats its expression.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from treegen.codegen.sql import literals
from treegen.codegen.sql.arithmetic import MOST_TERMS, Arithmetic
from treegen.codegen.sql.cases import Cases, Lines
from treegen.codegen.sql.conditions import Conditions
from treegen.codegen.sql.dialect import UNLIMITED, Dialect
from treegen.codegen.sql.options import QueryColumns
from treegen.codegen.sql.readings import BREAK
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.formulas import formulas_of
from treegen.ir.rules import answers_of
from treegen.ir.trees import Ensemble

_MOST_COMMENTED = 1000  # rules in an ensemble; past that, room under the size limits matters more
_MOST_REPEATED = 200_000  # characters of readings that an engine may copy into a tree's tests
_LONGEST_EXPRESSION = 50_000_000
_TERMS_PER_LINE = 6
_OPERAND = re.compile(r"""'[^']*'|--.*|\[[^\]]*\]|(?<![\w.])(?:\d[\w.+-]*|[a-z]\w*)""")


@dataclass
class Step:
    name: str
    columns: dict[str, Lines]
    carried: list[str] = field(default_factory=list)  # columns of the step before, passed on
    reused: bool = False  # a later step reads some column more than once


class Layout(NamedTuple):
    steps: list[Step]
    outputs: list[Lines]  # for each of `QueryColumns.outputs`; they read the last step


class _Term(NamedTuple):
    """What one tree adds to one score."""

    name: str
    output: int
    case: Lines


def in_steps(
    model: Ensemble,
    dialect: Dialect,
    wanted: QueryColumns,
    style: str,
    readings: Mapping[int, str],
    names: Mapping[int, str],
) -> Layout:
    """`names` has the quoted name under which the first step gives each reading."""
    single = len(model.trees) == 1
    conditions = Conditions(model, dialect, names, fill=not single)
    trees = _trees(model, conditions, style)
    inputs = Step("inputs", {names[n]: reading.split(BREAK) for n, reading in readings.items()})
    steps = [inputs] if readings else []
    if single:
        outputs = _answers(model, dialect, trees[0], wanted)
        # Without a fence, a row pays only for the columns on its path, but planning is slower.
        longest = max(map(len, readings.values()), default=0)
        inputs.reused = longest * sum(map(len, outputs)) > _MOST_REPEATED
        return Layout(steps, outputs)
    terms, rule_ids = list(_terms(model, dialect, trees)), _rule_ids(trees, wanted)
    tested = [names[position] for position in sorted(conditions.unfilled)]
    if conditions.filled:
        filled = {name: [value] for name, value in conditions.filled.items()}
        steps.append(Step("filled", filled, tested))
    if steps:
        steps[-1].reused = True
    tested = [*tested, *conditions.filled]
    formulas = formulas_of(model.output, len(model.base))
    steps += _score_steps(model, dialect, terms, formulas.scores, tested, bool(rule_ids))
    stages, outputs = _stage_steps(model, dialect, wanted, steps[-1], tested if rule_ids else [])
    labels = 0 if wanted.prediction is None else 1
    return Layout(steps + stages, [*outputs[:labels], *rule_ids, *outputs[labels:]])


def without_steps(
    model: Ensemble, dialect: Dialect, wanted: QueryColumns, style: str, readings: Mapping[int, str]
) -> Layout:
    values = {n: re.sub(f"{BREAK} *", " ", reading) for n, reading in readings.items()}
    trees = _trees(model, Conditions(model, dialect, values, fill=False), style)
    if len(trees) == 1:
        return Layout([], _answers(model, dialect, trees[0], wanted))
    formulas = formulas_of(model.output, len(model.base))
    assignments = formulas.decision.assignments | formulas.probabilities.assignments
    terms = list(_terms(model, dialect, trees))
    texts = {}
    for output, name in enumerate(formulas.scores):
        cases = ["\n  ".join(term.case) for term in terms if term.output == output]
        texts[name] = f"({' + '.join(_from_base(dialect, model.base[output], cases))})"
    size = 0

    def variable(name: str) -> str:
        nonlocal size
        if name not in texts:
            texts[name] = f"({' '.join(arithmetic.lines(assignments[name]))})"
        size += len(texts[name])
        if size > _LONGEST_EXPRESSION:
            raise TreegenError(
                "this model is too large for one SELECT; name the columns to `keep=`, "
                "and leave out `expression=True`"
            )
        return texts[name]

    arithmetic = Arithmetic(model, dialect, formulas, variable)
    shares = [[variable(formulas.probabilities.results[n])] for n in wanted.probabilities]
    if wanted.prediction is None:
        return Layout([], shares)
    prediction = arithmetic.label() if model.classes else [variable(formulas.decision.results[0])]
    return Layout([], [prediction, *_rule_ids(trees, wanted), *shares])


def operand_count(lines: Iterable[str]) -> int:
    """No fewer than the names and constants in these lines. Keywords are in upper case."""
    return sum(found[:2] != "--" for line in lines for found in _OPERAND.findall(line))


def _trees(model: Ensemble, conditions: Conditions, style: str) -> list[Cases]:
    pairs = zip(model.trees, model.rule_ids, strict=True)
    return [Cases(tree, ids, conditions, style) for tree, ids in pairs]


def _rule_ids(trees: list[Cases], wanted: QueryColumns) -> list[Lines]:
    if not wanted.rule_ids:
        return []
    return [tree.case({leaf: str(n) for leaf, n in tree.rule_ids.items()}) for tree in trees]


def _answers(model: Ensemble, dialect: Dialect, tree: Cases, wanted: QueryColumns) -> list[Lines]:
    """The outputs of a single tree or list, with the final answers in its leaves."""
    answers = answers_of(model)

    def case(values: Mapping[int, Label], comments: bool) -> Lines:
        outcomes = {leaf: literals.label(dialect, value) for leaf, value in values.items()}
        return tree.case(outcomes, comments=comments)

    alone = wanted.prediction is None
    shares = [
        case({leaf: answer.probabilities[n] for leaf, answer in answers.items()}, alone)
        for n in wanted.probabilities
    ]
    if alone:
        return shares
    prediction = case({leaf: answer.prediction for leaf, answer in answers.items()}, True)
    return [prediction, *_rule_ids([tree], wanted), *shares]


def _terms(model: Ensemble, dialect: Dialect, trees: list[Cases]) -> Iterator[_Term]:
    comments = sum(map(len, model.rule_ids)) <= _MOST_COMMENTED
    for number, cases in enumerate(trees, 1):
        tree = cases.tree
        columns = list(zip(*(leaf.value for leaf in tree.leaf_nodes), strict=True))
        for output, values in enumerate(columns, tree.output):
            outcomes = (literals.double(dialect, value) for value in values)
            case = cases.case(dict(zip(tree.leaves, outcomes, strict=True)), comments=comments)
            suffix = f"_{output + 1}" if columns[1:] else ""
            yield _Term(f"tree_{number}{suffix}", output, case)


def _batches(dialect: Dialect, terms: list[_Term]) -> list[list[_Term]]:
    batches: list[list[_Term]] = [[]]
    most, operands = dialect.operands * 0.9, 0  # leaves room for the carried columns
    for term in terms:
        own = operand_count([*term.case, term.name]) if dialect.operands < UNLIMITED else 0
        if len(batches[-1]) == MOST_TERMS or (batches[-1] and operands + own > most):
            batches.append([])
            operands = 0
        batches[-1].append(term)
        operands += own
    return batches


def _score_steps(
    model: Ensemble,
    dialect: Dialect,
    terms: list[_Term],
    scores: Sequence[str],
    tested: list[str],
    keep_tested: bool,
) -> Iterator[Step]:
    batches = _batches(dialect, terms)
    subtotals: list[str] = []
    for number, batch in enumerate(batches, 1):
        last, suffix = number == len(batches), f"_{number}" if batches[1:] else ""
        carried = tested if keep_tested or not last else []
        yield Step(f"trees{suffix}", {t.name: t.case for t in batch}, [*carried, *subtotals])
        sums = {}
        for output, score in enumerate(scores):
            parts = [dialect.term.format(term.name) for term in batch if term.output == output]
            if subtotals:
                parts.insert(0, dialect.subtotal.format(subtotals[output]))
            else:
                parts = _from_base(dialect, model.base[output], parts)
            starts = range(0, len(parts), _TERMS_PER_LINE)
            first, *others = (" + ".join(parts[n : n + _TERMS_PER_LINE]) for n in starts)
            name = score if last else score.replace("score", f"subtotal_{number}")
            sums[name] = [first, *(f"  + {line}" for line in others)]
        yield Step(f"scores{suffix}", sums, list(carried), reused=not last)
        subtotals = list(sums)


def _from_base(dialect: Dialect, base: float, parts: list[str]) -> list[str]:
    return [literals.double(dialect, base), *parts] if base or not parts else parts


def _stage_steps(
    model: Ensemble, dialect: Dialect, wanted: QueryColumns, scores: Step, carried: list[str]
) -> tuple[list[Step], list[Lines]]:
    """The steps that follow `scores`; then the prediction and the probabilities, as wanted."""
    formulas = formulas_of(model.output, len(model.base))
    assignments = formulas.decision.assignments | formulas.probabilities.assignments
    read: list[str] = []

    def variable(name: str) -> str:
        read.append(name)
        return name

    arithmetic = Arithmetic(model, dialect, formulas, variable)
    outputs = [arithmetic.label()] if model.classes and wanted.prediction is not None else []
    results = [formulas.probabilities.results[n] for n in wanted.probabilities]
    results = results if model.classes else list(formulas.decision.results)
    needed_last = {*read, *results}
    uses = Counter([*read, *results])

    # Backwards, so that only what the outputs need is written.
    written: dict[str, tuple[Lines, list[str]]] = {}  # each with the variables that it reads
    for name in reversed(assignments):
        if uses[name]:
            read.clear()
            written[name] = arithmetic.lines(assignments[name]), list(read)
            uses.update(read)
    for name in results:
        if name in written and uses[name] == 1:  # nothing else reads it, so it needs no step
            lines, inputs = written.pop(name)
            needed_last.update(inputs)
            outputs.append(lines)
        else:
            outputs.append([name])

    # Each variable goes in the first step that can work it out, and on to its last reader.
    levels = dict.fromkeys(formulas.scores, 0)
    last_read: dict[str, int] = {}
    for name, (_, inputs) in reversed(written.items()):
        levels[name] = 1 + max((levels[each] for each in inputs), default=0)
        last_read |= {each: max(levels[name], last_read.get(each, 0)) for each in inputs}
    depth = max(levels.values())
    last_read |= dict.fromkeys(needed_last, depth + 1)
    steps = []
    for level in range(1, depth + 1):
        columns = {name: written[name][0] for name in levels if levels[name] == level}
        passed = [name for name in levels if levels[name] < level < last_read.get(name, 0)]
        steps.append(Step(f"stage_{level}", columns, [*carried, *passed]))
    for step in scores, *steps:
        step.reused = any(uses[name] > 1 for name in step.columns)
    if steps and [scores, *steps][-2].reused:
        # Straight after a fence, working out the last formulas twice costs less than another.
        steps[-1].reused = any(uses[name] > 2 for name in steps[-1].columns)
    return steps, outputs
