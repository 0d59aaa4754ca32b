"""The `rules` target: a tree or list as text that a person edits and `load` reads back."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isfinite

from treegen.ir import limits
from treegen.ir.cells import folded, is_gap
from treegen.ir.conditions import Condition
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Label
from treegen.ir.format import encode
from treegen.ir.nulls import NULL_WORDS
from treegen.ir.rules import Rule, rules_of
from treegen.ir.rules_syntax import KINDS, NUMBER, SPECIALS, WHOLE_NUMBER, ZERO_OR_ONE, is_plain
from treegen.ir.trees import Ensemble, Leaf, Tally
from treegen.prose import literals
from treegen.prose.wording import Wording
from treegen.rendering import render
from treegen.rewrite.checksums import checksum, figures_checksum, row_checksums

_WIDTH = 100


def emit_rules(model: Ensemble) -> str:
    if len(model.trees) > 1:
        raise TreegenError(
            f"a .rules file holds one tree or list, and this model has {len(model.trees):,} "
            "trees; distill gives a short list that imitates it"
        )
    [tree] = model.trees
    if len(tree.leaves) > limits.MAX_DEPTH:
        raise TreegenError(
            f"the model has {len(tree.leaves):,} rules; a .rules file holds {limits.MAX_DEPTH:,}"
        )
    rules, wording = list(rules_of(model)), _ExactWording(model)
    rows = row_checksums(model.features, [rule.tests for rule in rules])
    comments, held_out = tree.comments or [""] * len(rules), tree.held_out or [None] * len(rules)
    blocks = [
        [*_comment(comment), *_rule(model, wording, rule, _figures(model, rule, tally, own))]
        for rule, comment, tally, own in zip(rules, comments, held_out, rows, strict=True)
    ]
    predictions = [rule.answer.prediction for rule in rules if rule.answer]
    return render(
        "prose/model.rules.jinja",
        comment=_comment(model.provenance.comment),
        target=f"{_name(model.target)}: {_values(model.classes) or NUMBER}",
        columns=[f"{_name(feature.name)}: {_kind(feature)}" for feature in model.features],
        groups=[f"{_name(name)}: {_values(values)}" for name, values in _groups(model).items()],
        blocks=blocks,
        details=_details(model, checksum(rows, predictions, model.classes)),
    )


class _ExactWording(Wording):
    """The words of the printed rules, with no limit shortened, and with groups by their names."""

    def __init__(self, model: Ensemble) -> None:
        features = tuple(replace(feature, float32=False) for feature in model.features)
        super().__init__(replace(model, features=features, source=""))
        self.names = [_name(feature.name) for feature in features]

    def test(self, condition: Condition) -> str:
        words = super().test(condition)
        categories = self.model.features[condition.feature].categories
        is_ambiguous = words in SPECIALS and any(folded(str(c)) == words for c in categories)
        return f"({words})" if is_ambiguous else words

    def _listed(self, feature: int, codes: frozenset[int], one: str, several: str) -> str:
        for name, members in self.model.features[feature].groups:
            if codes == frozenset(members):
                return self.say(one, _name(name))
        return super()._listed(feature, codes, one, several)


def _rule(model: Ensemble, wording: Wording, rule: Rule, figures: str) -> list[str]:
    assert rule.answer
    label, heading = rule.answer.prediction, f"Rule {rule.id}: "
    if isinstance(label, float) and not isfinite(label):
        raise TreegenError(f"rule {rule.id} predicts {label}, which a .rules file cannot hold")
    indent = " " * len(heading)
    outcome = (
        f"{_name(model.target)} is {_name(label) if isinstance(label, str) else _value(label)}"
    )
    if rule.tests:
        first, *others = map(wording.sentence, rule.tests)
        lines = [f"{heading}IF {first}", *(f"{indent}AND {other}" for other in others)]
        lines.append(f"{indent}THEN {outcome}")
    else:
        lines = [f"{heading}OTHERWISE {outcome}"]
    return [*lines, indent + figures] if figures else lines


def _figures(model: Ensemble, rule: Rule, held_out: Tally | None, rows: str) -> str:
    """As in [89 rows: no 11, yes 78; check 3fa9c1d2]."""
    assert rule.answer

    def by_class(numbers: Sequence[float]) -> str:
        pairs = zip(model.classes, numbers, strict=False)
        named = (f"{_label(label)} {literals.plain(n)}" for label, n in pairs if n)
        return ", ".join(named)

    def tally(counted: Tally) -> str:
        text, counts = f"{literals.plain(counted.rows)} rows", by_class(counted.counts)
        if counted.mean is not None:
            return f"{text} with mean {counted.mean!r} and variance {counted.variance or 0.0!r}"
        return f"{text}: {counts}" if counts else text

    shares, support = rule.answer.probabilities, rule.leaf.support
    leaf = Leaf(shares, support, () if support is None else rule.leaf.counts)
    total = sum(leaf.counts)
    parts = [] if leaf.support is None else [tally(Tally(leaf.support, leaf.counts))]
    if shares and not (total and shares == tuple(n / total for n in leaf.counts)):
        parts.append(f"probabilities {by_class(shares)}".rstrip())
    if held_out:
        parts.append(f"held out {tally(held_out)}")
    if not parts:
        return ""
    return f"[{'; '.join(parts)}; check {figures_checksum(rows, model.classes, leaf, held_out)}]"


def _comment(text: str) -> list[str]:
    return [f"# {literals.visible(line)}".rstrip() for line in text.splitlines()]


def _kind(feature: Feature) -> str:
    if feature.kind == "number":
        kind = ZERO_OR_ONE if feature.zero_one else WHOLE_NUMBER if feature.whole else NUMBER
    elif feature.kind == "category":
        kind = _values(feature.categories)
    else:
        kind = next(words for words, own in KINDS.items() if own == feature.kind)
    markers = _values([word for word in feature.spelling.missing if not _is_usual(word)])
    return f"{kind}; missing as {markers}" if markers else kind


def _is_usual(marker: str) -> bool:
    """Markers such as NA surprise nobody, so they stand among the details."""
    return is_gap(marker) or marker in NULL_WORDS


def _groups(model: Ensemble) -> dict[str, list[Label]]:
    return {
        name: [feature.categories[code] for code in codes]
        for feature in model.features
        for name, codes in feature.groups
    }


def _details(model: Ensemble, check: str) -> Iterator[str]:
    """What shapes the reading of tables and the wording of pages, as lines of JSON."""
    about = json.loads(encode(replace(model.provenance, comment="", positive=None)))
    if (positive := model.provenance.positive) is not None:
        about["positive"] = model.classes[positive]
    spelling = json.loads(encode(model.target_spelling))
    yield json.dumps({"source": model.source, **about, "spelling": spelling, "check": check})
    for feature in model.features:
        rest = replace(  # all that the COLUMN and GROUP lines do not say
            feature,
            kind="number",
            categories=(),
            whole=False,
            zero_one=False,
            groups=(),
            spelling=replace(
                feature.spelling, missing=(*filter(_is_usual, feature.spelling.missing),)
            ),
            missing_share=round(feature.missing_share or 0, 6) or None,
        )
        if rest != Feature(feature.name):
            yield json.dumps(json.loads(encode(rest)))


def _name(text: str) -> str:
    return text if is_plain(text) else literals.quoted(text)


def _label(label: Label) -> str:
    """In figures, where a number follows it."""
    is_word = isinstance(label, str) and is_plain(label) and " " not in label
    return str(label) if is_word else _value(label)


def _value(label: Label) -> str:
    if isinstance(label, str):
        return literals.quoted(label)
    return str(label).lower() if isinstance(label, bool) else repr(label)


def _values(labels: Sequence[Label]) -> str:
    """A list that goes on over further lines if it is long."""
    lines: list[str] = []
    for text in map(_value, labels):
        if lines and len(lines[-1]) + len(text) < _WIDTH - 30:
            lines[-1] += f", {text}"
        else:
            lines.append(text)
    return ",\n    ".join(lines)
