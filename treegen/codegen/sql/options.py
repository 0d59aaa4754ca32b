"""The options of the sql target, and the columns that a query with them reads and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from treegen.codegen.sql import literals
from treegen.codegen.sql.dialect import Dialect
from treegen.codegen.sql.dialects import DEFAULT, DIALECTS, dialect_name
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.rules import require_probabilities
from treegen.ir.trees import Ensemble

PREDICTION = "prediction"
ALL_COLUMNS = "*"


@dataclass
class Options:
    """The keywords of `emit_sql`, checked against each other. docs/sql.md describes them."""

    dialect: str = DEFAULT
    table: str = "data"
    keep: Sequence[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    lower_case: bool = False
    proba: bool = False
    probability_of: Label | None = None
    rule_id: bool = False
    alias: Mapping[str, str] = field(default_factory=dict)
    style: str = "nested"
    view: str | None = None
    expression: bool = False
    dbt: bool = False

    def __post_init__(self) -> None:
        self.dialect = dialect_name(self.dialect)
        self.keep = (self.keep,) if isinstance(self.keep, str) else (*dict.fromkeys(self.keep),)
        self.rename, self.alias = dict(self.rename or {}), dict(self.alias or {})
        if self.style not in ("nested", "rules"):
            raise TreegenError(f"unknown `style=` {self.style!r}; choose nested or rules")
        if self.proba and self.probability_of is not None:
            raise TreegenError("give `proba=True` for all classes or `probability_of=` for one")
        if self.expression and (
            self.keep or self.proba or self.rule_id or self.alias or self.view or self.dbt
        ):
            raise TreegenError(
                "`expression=True` gives the prediction alone, or one `probability_of=`, so it "
                "does not go with `keep=`, `proba=True`, `rule_id=True`, `alias=`, `view=` "
                "or `dbt=True`"
            )
        if self.view and self.dbt:
            raise TreegenError("`view=` does not go with `dbt=True`, which makes the view itself")
        if ALL_COLUMNS in self.keep and len(self.keep) > 1:
            raise TreegenError("`keep=` takes either * or names of columns")

    def recorded(self) -> dict[str, Any]:
        """What the header's Options line holds: enough to give `query_columns` again."""
        defaults = vars(Options())
        return {
            name: value
            for name, value in vars(self).items()
            if value != defaults[name] and name not in ("dialect", "style", "dbt")
        }


class QueryColumns(NamedTuple):
    """The names of a query's columns, unquoted. It gives the last four fields, in this order."""

    inputs: dict[int, str]  # position of a feature -> the table's column
    kept: dict[str, str]  # the table's column -> its name in the result; {"*": "*"} for all
    prediction: str | None  # None in an expression that is a probability
    rule_ids: list[str]  # none, or one for each tree
    probabilities: dict[int, str]  # position of a class -> its column

    @property
    def outputs(self) -> list[str]:
        prediction = [] if self.prediction is None else [self.prediction]
        return [*prediction, *self.rule_ids, *self.probabilities.values()]


def query_columns(model: Ensemble, options: Options) -> QueryColumns:
    """An expression's one output has the name that it would have in a query."""
    dialect = DIALECTS[options.dialect]
    names = probability_names(model, dialect, options.lower_case)
    probabilities = {index: names[index] for index in _classes_asked_for(model, options)}
    rule_ids = rule_id_names(model) if options.rule_id else []
    usual = [PREDICTION, *rule_ids, *probabilities.values()]
    if unknown := [name for name in options.alias if name not in usual]:
        raise TreegenError(
            f"`alias=` names {unknown[0]!r}, which is not among the outputs: {', '.join(usual[:9])}"
        )
    final = {name: options.alias.get(name, name) for name in usual}
    outputs = list(final.values())
    if len(set(outputs)) < len(outputs) or literals.name_clash(dialect, outputs):
        raise TreegenError("`alias=` gives two outputs the same name")
    inputs = _input_names(model, options)
    if clash := literals.name_clash(dialect, [*inputs.values(), *options.keep]):
        raise TreegenError(
            f"{dialect.title} takes {clash[0]!r} and {clash[1]!r} for one column; use `rename=`"
        )
    return QueryColumns(
        inputs,
        _kept_names(options.keep, outputs),
        None if options.expression and probabilities else final[PREDICTION],
        [final[name] for name in rule_ids],
        {index: final[name] for index, name in probabilities.items()},
    )


def rule_id_names(model: Ensemble) -> list[str]:
    count = len(model.trees)
    return ["rule_id"] if count == 1 else [f"rule_id_{n + 1}" for n in range(count)]


def probability_names(model: Ensemble, dialect: Dialect, lower_case: bool = False) -> list[str]:
    """By label, or by position if the engine cannot hold one of those names."""
    names = [f"probability_{label}" for label in model.classes]
    if lower_case:
        names = [name.lower() for name in names]
    faulty = any(literals.name_fault(dialect, name) or not name.isprintable() for name in names)
    if faulty or len(set(names)) < len(names) or literals.name_clash(dialect, names):
        return [f"probability_class_{n + 1}" for n in range(len(names))]
    return names


def _classes_asked_for(model: Ensemble, options: Options) -> list[int]:
    wanted = options.probability_of
    if wanted is None and not options.proba:
        return []
    require_probabilities(model)
    if wanted is None:
        return list(range(len(model.classes)))
    # A command line gives every label as text, and people type True as true.
    for index, label in enumerate(model.classes):
        is_flag = isinstance(label, bool) and str(wanted).capitalize() == str(label)
        if label == wanted or str(label) == str(wanted) or is_flag:
            return [index]
    classes = ", ".join(map(repr, model.classes[:9]))
    raise TreegenError(f"`probability_of=` names {wanted!r}, which is not a class: {classes}")


def _input_names(model: Ensemble, options: Options) -> dict[int, str]:
    known = {feature.name for feature in model.features}
    if unknown := [name for name in options.rename if name not in known]:
        raise TreegenError(f"`rename=` names {unknown[0]!r}, which is not a feature of the model")
    features: dict[str, int] = {}
    for position in model.used_features:
        name = model.features[position].name
        column = options.rename.get(name, name.lower() if options.lower_case else name)
        if (other := features.setdefault(column, position)) != position:
            raise TreegenError(
                f"{model.features[other].name!r} and {name!r} would be the same column, "
                f"{column!r}; use `rename=`"
            )
    return {position: column for column, position in features.items()}


def _kept_names(keep: Sequence[str], outputs: list[str]) -> dict[str, str]:
    """A column that has an output's name comes out as input_prediction, and so on."""
    taken = {name.lower() for name in outputs}
    kept = {}
    for name in keep:
        final = name
        while final.lower() in taken or (final != name and final in keep):
            final = f"input_{final}"
        kept[name] = final
    return kept
