"""Refusals of the two tables whose size is a product with the number of classes."""

from collections.abc import Iterable

from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature

MAX_CLASS_CELLS = 10_000_000


def check_categories(features: Iterable[Feature], classes: int) -> None:
    """A split on a category column is chosen from a count for each category and class."""
    for feature in features:
        if len(feature.categories) * classes > MAX_CLASS_CELLS:
            raise TreegenError(
                f"{feature.name!r} has {len(feature.categories):,} categories and the target "
                f"{classes:,} classes; the limit on their product is {MAX_CLASS_CELLS:,}, so "
                "leave the column out with `ignore=`"
            )


def check_model_size(rules: int, classes: int) -> None:
    """A model holds a probability and a count for each rule and class."""
    if rules * classes > MAX_CLASS_CELLS:
        raise TreegenError(
            f"the tree has {rules:,} rules and {classes:,} classes; the limit on their product "
            f"is {MAX_CLASS_CELLS:,}, so set `max_rules={MAX_CLASS_CELLS // classes}` or lower"
        )
