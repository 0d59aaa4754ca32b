"""Filtering and sorting rules."""

from collections.abc import Iterable

from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.labels import find_class
from treegen.ir.trees import Ensemble
from treegen.prose import literals
from treegen.prose.outcomes import names_class
from treegen.prose.rulebook import Rule, Rulebook

FIGURES = ("support", "confidence", "rate", "lift")


def is_ranked(book: Rulebook) -> bool:
    """Whether rules go from the highest rate down unless told otherwise. A list keeps its order."""
    if book.positive is None or book.model.is_list:
        return False
    return any(rule.rate is not None for rule in book.rules())


def filtered(
    model: Ensemble,
    rules: Iterable[Rule],
    classes: Label | Iterable[Label] | None,
    min_support: float | None,
    min_confidence: float | None,
) -> list[Rule]:
    kept = list(rules)
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise TreegenError(f"`min_confidence=` is a share from 0 to 1, not {min_confidence}")
    for figure, least in ("support", min_support), ("confidence", min_confidence):
        if least:
            _check_known(kept, figure, f"`min_{figure}=`")
            kept = [rule for rule in kept if (getattr(rule, figure) or 0) >= least]
    if classes is None:
        return kept
    labels = [classes] if isinstance(classes, str | int | float) else classes
    wanted = {class_named(model, label) for label in labels}
    return [rule for rule in kept if rule.prediction in wanted] if wanted else kept


def ordered(rules: Iterable[Rule], by: str) -> list[Rule]:
    """Ids and classes rise; figures fall. Rules that are equal keep their order."""
    rules = list(rules)
    if by == "id":
        return sorted(rules, key=lambda rule: rule.id)
    if by == "class":
        return sorted(rules, key=lambda rule: rule.prediction)
    if by not in FIGURES:
        raise TreegenError(f"cannot sort by {by!r}; `sort=` takes id, class, {', '.join(FIGURES)}")
    _check_known(rules, by, f'`sort="{by}"`')
    return sorted(rules, key=lambda rule: -(getattr(rule, by) or 0))


def _check_known(rules: list[Rule], figure: str, option: str) -> None:
    if rules and all(getattr(rule, figure) is None for rule in rules):
        raise TreegenError(f"this model's rules have no {figure}, so {option} cannot be used")


def class_named(model: Ensemble, wanted: Label) -> Label:
    """The class itself, or the one that is spelt so, as it is on a command line."""
    if not all(names_class(model, tree.nodes[-1]) for tree in model.trees):
        raise TreegenError("this model's rules give numbers, so they cannot be chosen by class")
    if (position := find_class(model.classes, wanted)) is not None:
        return model.classes[position]
    known = ", ".join(literals.name(literals.plain(label)) for label in model.classes)
    raise TreegenError(f"there is no class {wanted!r}; the classes are {known}")
