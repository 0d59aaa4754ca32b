"""A tree or a list as one formula."""

import math
import re
from collections.abc import Mapping

from treegen.codegen.cascade import steps_of
from treegen.codegen.excel import literals
from treegen.codegen.excel.columns import Column, column_for
from treegen.codegen.excel.logic import all_of
from treegen.ir.errors import TreegenError
from treegen.ir.rules import answers_of
from treegen.ir.trees import Ensemble, Tree

TABLE = "Table1"  # as Excel names a first table

_LONGEST = 8_192
_MOST_TESTS = (literals.MOST_ARGUMENTS - 2) // 2  # of one IFS, which ends with TRUE and a value
_TOKEN = re.compile(
    r"""(?P<text>"[^"]*") | (?<![\w.])(?P<newer>IFS|UNICHAR)(?=\()
    | \[@(?P<open>\[)? (?P<name>(?:'.|[^]['])*) (?(open)\])\]""",
    re.VERBOSE,
)


def emit_excel(
    model: Ensemble, *, rule_id: bool = False, rename: Mapping[str, str] | None = None
) -> str:
    """The formula for a new column of a table. It gives the prediction, or else the rule's id.

    It is one line, as Excel would paste several into several cells.
    """
    if len(model.trees) > 1:
        raise TreegenError(
            f"an Excel formula holds one tree or list, and this model has {len(model.trees):,} "
            "trees; distill makes a short list that imitates it"
        )
    names = headings(model, rename)
    columns = {i: column_for(model.features[i], name) for i, name in names.items()}
    body = _cascade(model.trees[0], _outcomes(model, rule_id), columns)
    readable = all_of(*(column.readable() for column in columns.values()))
    formula = f"={body}" if readable == all_of() else f"=IF({readable}, {body}, #VALUE!)"
    _check_length(literals.length(as_stored(formula)))
    return formula + "\n"


def headings(model: Ensemble, rename: Mapping[str, str] | None) -> dict[int, str]:
    """The table's name for each feature that the model uses."""
    rename, known = rename or {}, [feature.name for feature in model.features]
    if unknown := [name for name in rename if name not in known]:
        raise TreegenError(f"`rename=` names {unknown[0]!r}, which is not a column of the model")
    names = {i: rename.get(known[i], known[i]) for i in model.used_features}
    seen: dict[str, str] = {}
    for name in names.values():
        if name.casefold() in seen:
            raise TreegenError(
                f"Excel cannot tell the columns {seen[name.casefold()]!r} and {name!r} apart; "
                "give one another name with `rename=`"
            )
        seen[name.casefold()] = name
    return names


def as_stored(formula: str) -> str:
    """As a file spells it: references name their table, and newer functions have a prefix."""

    def stored(token: re.Match[str]) -> str:
        if token["newer"]:
            return f"_xlfn.{token['newer']}"
        return token["text"] or f"{TABLE}[[#This Row],[{token['name']}]]"

    return _TOKEN.sub(stored, formula.strip().removeprefix("="))


def _outcomes(model: Ensemble, rule_id: bool) -> dict[int, str]:
    if rule_id:
        return {position: str(each) for position, each in model.rule_ids[0].items()}
    predictions = {position: answer.prediction for position, answer in answers_of(model).items()}
    if model.classes:
        return {position: literals.label(each) for position, each in predictions.items()}
    for each in map(float, predictions.values()):
        if not (math.isfinite(each) and abs(each) <= literals.LARGEST):
            raise TreegenError(f"a rule predicts {each}, which Excel cannot hold")
    return {at: literals.number(literals.typed(float(each))) for at, each in predictions.items()}


def _cascade(tree: Tree, outcomes: Mapping[int, str], columns: Mapping[int, Column]) -> str:
    """Each chain is one call, so calls nest about log2(rules) deep: never near Excel's 64."""
    chains: list[list[str]] = [[]]  # the tests and values so far of each chain that is open
    size = 0
    for step in steps_of(tree, outcomes, collapse=True):
        if step.kind == "if":
            chains.append([])
        if step.tests:
            test = str(all_of(*(columns[each.feature].test(each) for each in step.tests)))
            chains[-1].append(test)
            _check_length(size := size + len(test))  # to refuse a huge tree at once
        if step.outcome is not None:
            chains[-1].append(step.outcome)
        if step.kind == "end":
            finished = _choice(chains.pop())
            chains[-1].append(finished)
    return chains[0][0]


def _choice(chain: list[str]) -> str:
    """`chain` is test, value, test, value, and so on, then the value for all other rows."""
    *arms, result = chain
    for start in reversed(range(0, len(arms), 2 * _MOST_TESTS)):
        part = arms[start : start + 2 * _MOST_TESTS]
        listed = ", ".join(part)
        result = f"IF({listed}, {result})" if len(part) == 2 else f"IFS({listed}, TRUE, {result})"
    return result


def _check_length(size: int) -> None:
    if size > _LONGEST:
        raise TreegenError(
            f"the formula would be longer than the {_LONGEST:,} characters that Excel can save; "
            "shorten or distill the model, or learn a smaller one"
        )
