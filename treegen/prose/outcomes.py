"""What a leaf concludes, and how the trees of an ensemble combine."""

from treegen.ir.features import Label
from treegen.ir.scores import prediction, scores_of
from treegen.ir.trees import Ensemble, Leaf, Node, Tree
from treegen.prose import literals
from treegen.prose.phrases import Phrases


def names_class(model: Ensemble, leaf: Node) -> bool:
    """Whether the leaf stands for a class, as in a tree or a forest, and not for a number."""
    if len(model.trees) == 1:
        return bool(model.classes)
    return isinstance(leaf, Leaf) and len(leaf.value) == len(model.classes)


def leaf_prediction(model: Ensemble, leaf: Leaf) -> Label:
    """A single tree's answer. In an ensemble, the class that gains most, or the amount added."""
    if len(model.trees) == 1:
        return prediction(model, scores_of(model, [leaf]))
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
    gains = [
        say("to_class", literals.rounded(value), say.value(model.classes[output]))
        for output, value in enumerate(leaf.value, tree.output)
        if value or not any(leaf.value)
    ]
    return say("add", say.series("and", gains))


def combination(model: Ensemble, say: Phrases) -> str:
    """How an ensemble gets from its rules to a prediction."""
    classes = [say.value(label) for label in model.classes]
    starts = [literals.rounded(value) for value in model.base]
    if len(set(starts)) > 1:
        starts = [say("start_for", *pair) for pair in zip(starts, classes, strict=True)]
    else:
        del starts[1:]
    one_score, target = len(model.base) == 1, literals.name(model.target)
    parts = [say("one_score" if one_score else "class_scores", say.series("and", starts))]
    if model.divisor > 1:
        parts.append(say("divide", f"{model.divisor:,}"))
    if not classes:
        parts.append(say("number_result", target, say(f"link_{model.link}")))
    elif one_score:
        test = say("above" if model.tie == "first" else "at_least", literals.rounded(model.cutoff))
        parts.append(say("cutoff_result", target, classes[1], test, classes[0]))
    else:
        parts.append(say("highest_result", target, say.join("comma", classes)))
    return say.join("sentences", parts)
