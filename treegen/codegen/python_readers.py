"""Python's syntax, and the functions with which the Python and NumPy targets read a value."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from treegen.codegen.columns import Form, columns_of, reader_tables
from treegen.codegen.syntax import Syntax
from treegen.ir.cells import GAP_WORDS
from treegen.ir.trees import Ensemble
from treegen.rendering import render

PYTHON = Syntax(
    true="True",
    false="False",
    null="None",
    nonfinite=('float("inf")', 'float("-inf")', 'float("nan")'),
    both=" and ",
    either=" or ",
    negation="not {}",
    negated_comparison="not {}",
    is_nan="isnan({})",
    is_null=("{} is None", "{} is not None"),
    is_boolean=("{} is {}", "{} is not {}"),
    in_list=("{} in {{{}}}", "{} not in {{{}}}"),
    in_group=("{} in _GROUP_{}", "{} not in _GROUP_{}"),
    moments_as_text=True,
    comment="  # {}",
    opening="if {}:",
    closing="",
    result="return {}",
    assignment="{} = {}",
    operations={
        "abs": "abs({})",
        "exp": "_exp({})",
        "log1p": "log1p({})",
        "max": "max({}, {})",
        "max_of": "max({})",
        "sum_of": "sum([{}])",
        "if_above": "{2} if {0} > {1} else {3}",
    },
    curve="_interpolate({}, *_CURVE_{})",
    width=88,
)


class Readers(NamedTuple):
    """They give a float or NaN for a number, and else a label, ISO text or None."""

    calls: dict[int, Callable[[str], str]]  # by feature: the call that reads a given expression
    plain_numbers: set[int]  # the features for which a float needs no reading
    imports: set[tuple[str, str]]  # (module, name)
    code: str  # their tables and functions, after two empty lines


def readers(model: Ensemble) -> Readers:
    columns = columns_of(model)
    tables = reader_tables(columns)
    calls: dict[int, Callable[[str], str]] = {}
    for column in columns:
        opening = f"_{column.reader}("
        if column.name in tables.markers:
            opening = f"_as_spelled(_{column.reader}, "
        calls[column.position] = partial(_call, opening, PYTHON.literal(column.name))
    needs = {
        ("datetime", "datetime"): "date" in tables.readers,
        ("math", "nan"): "number" in tables.readers,
        ("numbers", "Number"): tables.loaded_forms,
        ("operator", "ne"): columns,
        ("re", "fullmatch"): "time" in tables.readers,
    }
    code = render(
        "python/readers.py.jinja",
        **tables._asdict(),
        gap_words=sorted(GAP_WORDS),
        bracketed=PYTHON.bracketed,
        literals=lambda values: map(PYTHON.literal, values),
        literal=PYTHON.literal,
        entries=lambda forms: map(_entry, forms),
    )
    numbers = {c.position for c in columns if c.reader == "number" and not c.numbers}
    return Readers(calls, numbers, {name for name, needed in needs.items() if needed}, code)


def _call(opening: str, column: str, value: str) -> str:
    return f"{opening}{value}, {column})"


def _entry(form: Form) -> str:
    value, label = form
    # Booleans are keyed by their text, since a dict takes True for 1.
    key = PYTHON.literal(value if isinstance(value, float) else str(value))
    return f"{key}: {'None' if label is None else PYTHON.literal(label)}"
