"""What a rule concludes, and how the trees of an ensemble combine."""

from treegen.ir.features import Label
from treegen.ir.formulas import Expression, OnCurve, formulas_of
from treegen.ir.output import Curve, Divide
from treegen.ir.trees import Ensemble, Leaf, Node, Tree
from treegen.prose import literals
from treegen.prose.phrases import Phrases

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
_TIGHTEST = 3


def names_class(model: Ensemble, leaf: Node) -> bool:
    """Whether the leaf stands for a class, as in a tree or a forest, and not for a number."""
    if len(model.trees) == 1:
        return bool(model.classes)
    return isinstance(leaf, Leaf) and len(leaf.value) == len(model.classes)


def contribution(model: Ensemble, leaf: Leaf) -> Label:
    """For a leaf of an ensemble: the class that gains most, or the amount added."""
    if names_class(model, leaf):
        return model.classes[leaf.value.index(max(leaf.value))]
    return leaf.value[0]


def verdict(model: Ensemble, answer: Label, say: Phrases) -> str:
    """The THEN part of a single tree's rule."""
    target = literals.name(model.target)
    if model.classes:
        return say("outcome", target, say.label(answer))
    text = literals.rounded(float(answer))
    is_exact = float(text.replace(",", "")) == answer
    return say("outcome" if is_exact else "outcome_about", target, text)


def addition(model: Ensemble, tree: Tree, leaf: Leaf, say: Phrases) -> str:
    """The THEN part of an ensemble's rule."""
    if len(model.base) == 1:
        return say("add", say("to_score", literals.rounded(leaf.value[0])))
    by_class = _has_class_scores(model)
    gains = [
        say("to_class", literals.rounded(value), say.value(model.classes[output]))
        if by_class
        else say("to_variable", literals.rounded(value), f"score_{output + 1}")
        for output, value in enumerate(leaf.value, tree.output)
        if value or not any(leaf.value)
    ]
    return say("add", say.series("and", gains))


def combination(model: Ensemble, say: Phrases) -> str:
    """How an ensemble gets from its rules to a prediction."""
    classes = [say.value(label) for label in model.classes]
    formulas = formulas_of(model.output, len(model.base))
    by_class = _has_class_scores(model)
    starts = [literals.rounded(value) for value in model.base]
    if len(set(starts)) > 1:
        owners = classes if by_class else formulas.scores
        starts = [say("start_for", *pair) for pair in zip(starts, owners, strict=True)]
    else:
        del starts[1:]
    key = "one_score" if len(model.base) == 1 else "class_scores" if by_class else "scores"
    parts = [say(key, say.series("and", starts))]
    if by_class or (len(model.base) == 1 and _only_divides(model)):
        steps = [step for step in model.output.steps if isinstance(step, Divide)]
        parts += [say("divide", literals.rounded(step.by)) for step in steps]
        values = [say("score_of", label) for label in classes] if by_class else [say("the_score")]
    else:
        parts += _arithmetic(formulas.decision.assignments, say)
        values = list(formulas.decision.results)
    return say.join("sentences", parts + _decision(model, values, by_class, say))


def _only_divides(model: Ensemble) -> bool:
    return all(isinstance(step, Divide) for step in model.output.steps)


def _has_class_scores(model: Ensemble) -> bool:
    """Whether each score belongs to one class, and decides for it with no more than a division."""
    return len(model.base) == len(model.classes) > 1 and _only_divides(model)


def _decision(model: Ensemble, values: list[str], by_class: bool, say: Phrases) -> list[str]:
    target, threshold = literals.name(model.target), model.output.threshold
    if not model.classes:
        return [say("number_result", target, values[0])]
    classes = [say.value(label) for label in model.classes]
    rivals = [i for i in range(len(classes)) if threshold is None or i != threshold.positive]
    if len(rivals) == 1:
        winner = classes[rivals[0]]
    elif by_class:
        winner = say("highest_score", say.join("comma", [classes[i] for i in rivals]))
    else:
        pairs = [say("start_for", values[i], classes[i]) for i in rivals]
        winner = say("highest_value", say.join("comma", pairs))
    if threshold is None:
        return [say("number_result", target, winner)]
    value = values[threshold.positive if values[1:] else 0]
    test = say("at_least" if threshold.inclusive else "above", literals.rounded(threshold.cutoff))
    return [say("cutoff_result", target, classes[threshold.positive], value, test, winner)]


def _arithmetic(assignments: dict[str, Expression], say: Phrases) -> list[str]:
    """The sentences that give the formulas, and the points of any curves in them."""
    curves: dict[Curve, str] = {}
    lines = [f"{name} = {_formula(value, curves)}" for name, value in assignments.items()]
    sentences = [say("work_out", say.join("semicolon", lines))] if lines else []
    for curve, name in curves.items():
        points = [
            f"({literals.plain(x)}, {literals.plain(y)})" for x, y in zip(*curve, strict=True)
        ]
        sentences.append(say("curve", name, say.join("comma", points)))
    return sentences


def _formula(expression: Expression, curves: dict[Curve, str], outer: int = 0) -> str:
    """In the usual notation, bracketed if it binds less tightly than `outer`."""
    if isinstance(expression, OnCurve):
        name = curves.setdefault(expression.curve, f"curve_{len(curves) + 1}")
        return f"{name}({expression.variable})"
    if isinstance(expression, str | float | int):
        return literals.plain(expression)
    operator, arguments = expression
    if own := _PRECEDENCE.get(operator):
        first, *rest = arguments
        terms = [_formula(first, curves, own), *(_formula(x, curves, own + 1) for x in rest)]
        text = f" {operator} ".join(terms)
        return f"({text})" if own < outer else text
    if operator == "negate":
        return "-" + _formula(arguments[0], curves, _TIGHTEST)
    terms = [_formula(argument, curves) for argument in arguments]
    if operator == "if_above":
        return "({2} if {0} > {1} else {3})".format(*terms)
    return f"{operator}({', '.join(terms)})"
