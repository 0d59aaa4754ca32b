"""Reads a `.rules` file. docs/editing.md describes the format; prose/rules_file.py writes it."""

import logging
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, pairwise
from typing import Any

from lark import Token

from treegen.importers.policy.conditions import ConditionReader
from treegen.importers.policy.header import Header
from treegen.importers.policy.lists import WrittenRule, as_list, check_count
from treegen.importers.policy.parsing import Syntax, fault, nearest, parse, value_of
from treegen.ir import limits
from treegen.ir.conditions import Condition, one_per_feature
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.format import provenance_from, spelling_from
from treegen.ir.trees import Ensemble, Leaf, Provenance, Tally
from treegen.ir.validate import validate
from treegen.rewrite.checksums import checksum, figures_checksum, row_checksums
from treegen.rewrite.figures import with_label

log = logging.getLogger("treegen")


def read_rules(text: str) -> Ensemble:
    file, comments = parse(text)
    header = Header(file)
    statements: list[Any] = file.children
    written = [statement for statement in statements if statement.data == "rule"]
    if not written:
        raise TreegenError('it has no rules; a rule reads: IF age is at least 18 THEN "adult"')
    check_count(len(written))
    for rule, following in pairwise(written):
        if len(rule.children) == 3:
            raise TreegenError(
                f"line {following.meta.line}: this rule could never fire after the OTHERWISE on "
                f"line {rule.meta.line}; move it above that"
            )
    ids, tests = _ids(written), [_tests(header, rule) for rule in written]
    outcomes = [_outcome(header, *rule.children[-2].children) for rule in written]
    features = tuple(column.finished() for column in header.columns.values())
    for feature in features:
        if feature.kind == "category" and not feature.categories:
            raise TreegenError(f"list a category of {feature.name!r} on its COLUMN line")
    rows = row_checksums(features, tests)
    figures = [
        _figures(header.classes, rule.children[-1], own)
        for rule, own in zip(written, rows, strict=True)
    ]
    rules = [
        WrittenRule(rule_id, rule.meta.line, own, _leaf(header.classes, outcome, leaf))
        for rule_id, rule, own, outcome, (leaf, _) in zip(
            ids, written, tests, outcomes, figures, strict=True
        )
    ]
    tree = as_list(features, rules, "widen a rule, or end the file with an OTHERWISE")
    has_figures = [rule.children[-1] is not None for rule in written]
    _note_stale([ids[n] for n, (leaf, _) in enumerate(figures) if has_figures[n] and not leaf])
    opening, by_rule = _attached(comments, statements, written)
    held_out = tuple(tally for _, tally in figures if tally)
    tree = replace(
        tree,
        comments=by_rule if any(by_rule) else (),
        held_out=held_out if len(held_out) == len(rules) else (),
    )
    base = (0.0,) * (len(header.classes) or 1)
    target = Ensemble.target if header.target is None else header.target
    model = Ensemble(features, (tree,), target, header.classes, base)
    is_edited = header.details.get("check") != checksum(rows, outcomes, header.classes)
    return validate(_with_details(model, header.details, opening, is_edited))


def _ids(written: list[Syntax]) -> list[int]:
    """The ids that are written, and unused ones for the rules that have none."""
    tokens: list[Any] = [rule.children[0] for rule in written]
    given: dict[int, Token] = {}
    for token in filter(None, tokens):
        digits = re.sub("[^0-9]", "", token)
        if len(digits) > 10 or not 0 < int(digits) <= limits.MAX_RULE_ID:
            raise fault(token, f"a rule's id must be from 1 to {limits.MAX_RULE_ID:,}")
        if (other := given.setdefault(int(digits), token)) is not token:
            raise fault(token, f"line {other.line} has rule {digits} already; give this another id")
    known, unused = iter(given), count(max(given, default=0) + 1)
    ids = [next(known if token else unused) for token in tokens]
    for rule, token, rule_id in zip(written, tokens, ids, strict=True):
        if given and not token:
            log.info(
                'line %d: this is rule %d; write "Rule %d:" to keep it so',
                rule.meta.line,
                rule_id,
                rule_id,
            )
    return ids


def _tests(header: Header, rule: Any) -> tuple[Condition, ...]:
    conditions = rule.children[1].children if len(rule.children) == 4 else []
    return one_per_feature(
        ConditionReader(header.column(name), header.groups).read(parts)
        for name, *parts in (condition.children for condition in conditions)
    )


def _outcome(header: Header, name: Token | None, token: Token) -> Label:
    if name and value_of(name) != header.target:
        raise fault(name, f"the rules predict {header.target!r}, not {value_of(name)!r}")
    value = value_of(token)
    if not header.classes:
        if isinstance(value, str | bool):
            raise fault(token, f"the rules predict a number, and {token} is none")
        return float(value)
    if (position := _class_position(header.classes, token)) is None:
        advice = nearest(value, header.classes) or "; add it to the TARGET line"
        raise fault(token, f"there is no class {value!r}{advice}")
    return header.classes[position]


def _class_position(classes: Sequence[Label], token: Token) -> int | None:
    return next((classes.index(x) for x in (value_of(token), str(token)) if x in classes), None)


def _figures(classes: Sequence[Label], figures: Any, rows: str) -> tuple[Leaf | None, Tally | None]:
    """The rule's figures and its held-out ones, if written and untouched by any edit."""
    if figures is None:
        return None, None

    def by_class(pairs: Any) -> tuple[float, ...]:
        tokens, numbers = pairs.children if pairs else [], [0.0] * len(classes)
        for label, number in zip(tokens[::2], tokens[1::2], strict=True):
            if (position := _class_position(classes, label)) is not None:
                numbers[position] = float(value_of(number))
        return tuple(numbers)

    def tally(size: Token, counts: Any, *moments: Token | None) -> Tally:
        mean, variance = (None if token is None else float(value_of(token)) for token in moments)
        return Tally(float(value_of(size)), by_class(counts), mean, variance)

    *parts, check = figures.children
    leaf, held_out = Leaf(()), None
    for part in parts:
        if part.data == "held_out":
            held_out = tally(*part.children[0].children)
        elif part.data == "probabilities":
            leaf = leaf._replace(value=by_class(part.children[0]))
        else:
            support, counts, _, _ = tally(*part.children)
            total = sum(counts)
            shares = tuple(n / total for n in counts) if total else ()
            leaf = Leaf(shares, support, counts if total or not support else ())
    if check.split()[1].lower() != figures_checksum(rows, classes, leaf, held_out):
        return None, None
    return leaf, held_out


def _leaf(classes: Sequence[Label], outcome: Label, figures: Leaf | None) -> Leaf:
    leaf = figures or Leaf(())
    if not classes:
        return leaf._replace(value=(float(outcome),))
    return with_label(leaf, classes.index(outcome))


def _note_stale(ids: list[int]) -> None:
    if ids:
        listed = ", ".join(map(str, ids[:10])) + (", ..." if ids[10:] else "")
        log.info(
            "An edit may have changed the figures of %s %s, so they are withheld; "
            "recount gives them from data",
            "rules" if ids[1:] else "rule",
            listed,
        )


def _attached(
    comments: list[Token], statements: list[Syntax], rules: list[Syntax]
) -> tuple[str, tuple[str, ...]]:
    """The comments on the header, and those on each rule: above it, or on its own lines."""
    header = (each.meta.end_line for each in statements if each.meta.line < rules[0].meta.line)
    ends = [max(header, default=0), *(rule.meta.end_line for rule in rules)]
    lines: list[list[str]] = [[] for _ in ends]
    for comment in comments:
        if not comment.startswith("##"):  # those are the writer's own
            owner = min(bisect_left(ends, comment.line or 0), len(rules))
            lines[owner].append(comment[1:].removeprefix(" ").rstrip())
    opening, *by_rule = ("\n".join(own) for own in lines)
    return opening, tuple(by_rule)


def _with_details(model: Ensemble, details: dict[str, Any], comment: str, edited: bool) -> Ensemble:
    details = dict(details)
    try:
        source, positive = details.pop("source", ""), details.pop("positive", None)
        spelling = spelling_from(details.pop("spelling", {}))
        details.pop("check", None)
        about = provenance_from(details)
        if edited:  # how the labels were chosen, and how faithful they were, is no longer true
            about = Provenance(figures=about.figures, sample_rows=about.sample_rows)
            source = f"{source.removesuffix(', edited')}, edited" if source else ""
    except (TypeError, AttributeError, OverflowError):
        raise TreegenError("the first DETAILS line is damaged; restore it or delete it") from None
    position = model.classes.index(positive) if positive in model.classes else None
    about = replace(about, positive=position, comment=comment)
    return replace(model, source=source, target_spelling=spelling, provenance=about)
