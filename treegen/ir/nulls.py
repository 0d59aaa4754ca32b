"""Categories such as "NA" and "None", which pandas loads as missing values.

Once loaded, nothing can tell them from a missing value. So a learned model treats them all alike:
training sees one category, and `fold_nulls` then sends the others, and missing values, its way.
No target needs to know of this.
"""

from dataclasses import replace

from treegen.ir.conditions import Among, Condition
from treegen.ir.features import Feature
from treegen.ir.trees import CategorySplit, Conjunction, Ensemble, Node

# The default `na_values` of `pandas.read_csv`: first the ones that people and programs write.
NULL_WORDS = ("NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "None", "#N/A", "<NA>")
_RARE = ("#N/A N/A", "#NA", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN")
_LOADED_AS_NULL = frozenset(["", *NULL_WORDS, *_RARE])


def with_null_words(feature: Feature) -> Feature:
    """A text column that had missing values, or words for them, takes the rest as markers.

    A file that spells them NA gives pandas a missing value and DuckDB the text "NA". Splits send
    missing and unseen values different ways, so only a marker gives both the same answer.
    """
    if not (feature.has_text and (feature.had_missing or null_codes(feature))):
        return feature
    words = {*feature.spelling.missing, *NULL_WORDS, "?"}.difference(feature.categories)
    return replace(feature, spelling=replace(feature.spelling, missing=tuple(sorted(words))))


def null_codes(feature: Feature) -> list[int]:
    """The codes of its categories that load as missing. Training sees only the first."""
    labels = feature.categories if feature.has_text else ()
    return [code for code, label in enumerate(labels) if label in _LOADED_AS_NULL]


def fold_nulls(model: Ensemble) -> Ensemble:
    """A newly learned model, with every test treating those categories and missing values alike."""
    nulls = {i: codes for i, feature in enumerate(model.features) if (codes := null_codes(feature))}
    if not nulls:
        return model

    def widened(group: frozenset[int], feature: int) -> frozenset[int]:
        codes = nulls[feature]
        return group.union(codes) if codes[0] in group else group.difference(codes)

    def folded_test(test: Condition) -> Condition:
        if not isinstance(test, Among) or test.feature not in nulls:
            return test
        passes = (nulls[test.feature][0] in test.codes) != test.negated
        return Among(test.feature, widened(test.codes, test.feature), test.negated, passes)

    def folded(node: Node) -> Node:
        if isinstance(node, Conjunction):
            return node._replace(tests=tuple(map(folded_test, node.tests)))
        if isinstance(node, CategorySplit) and node.feature in nulls:
            groups = tuple(widened(group, node.feature) for group in node.groups)
            return node._replace(groups=groups, missing=node.branch(nulls[node.feature][0]))
        return node

    trees = (replace(tree, nodes=tuple(map(folded, tree.nodes))) for tree in model.trees)
    return replace(model, trees=tuple(trees))
