"""The tables behind the functions that turn names, labels and categories into numbers and back."""

from collections.abc import Iterable
from typing import Any

from treegen.codegen.c.literals import braced, double, lines, string
from treegen.ir.inputs import missing_numbers, missing_texts, padding
from treegen.ir.trees import Ensemble

_SPACES = " \t\n\r"


def lookups_context(model: Ensemble) -> dict[str, Any]:
    features = model.features
    numeric = [f for f in features if f.categories and not f.has_text]  # booleans too
    trims = bool(numeric) or any(map(padding, features))
    lists: dict[str, str] = {}  # initialiser -> name, so that equal lists are written once
    numbers: list[tuple[str, str]] = []

    def list_of(name: str, texts: Iterable[object]) -> str:
        return lists.setdefault(_texts(texts), name)

    columns = []
    for position, feature in enumerate(features):
        fields: list[object] = [len(feature.categories)]
        if feature.categories:
            fields.append(list_of(f"categories_{position}", feature.categories))
            fields.append(list_of(f"missing_{position}", missing_texts(feature)))
        if feature.categories and trims:
            spaces = padding(feature) if feature.has_text else _SPACES
            fields.append(list_of(f"padding_{position}", spaces))
        if feature.categories and not feature.has_text:
            values = (*map(float, feature.categories), *missing_numbers(feature))
            numbers.append((f"numbers_{position}", lines([*map(double, values), "NAN"])))
            fields.append(numbers[-1][0])
        width = 3 + trims + bool(numeric)
        columns.append(braced(fields + ["NULL"] * (width - len(fields))))
    words = (word for feature in numeric for word in (*missing_texts(feature), "false"))
    return {
        "feature_names": lines([string(feature.name) for feature in features] or ["NULL"]),
        "class_texts": _texts(model.classes),
        "lists": [(name, items) for items, name in lists.items()],
        "numbers": numbers,
        "columns": lines(columns) if columns else None,
        "trims": trims,
        "longest_word": max((len(word.encode()) for word in words), default=0),
    }


def _texts(texts: Iterable[object]) -> str:
    return lines([*map(string, texts), "NULL"])
