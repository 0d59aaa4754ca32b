"""A short hash of a model, by which generated code is matched to the model that it came from."""

from dataclasses import replace
from hashlib import sha256
from struct import pack

from treegen.ir.conditions import Among
from treegen.ir.format import encode
from treegen.ir.trees import CategorySplit, Ensemble, Leaf, NumberSplit, Tree


def fingerprint(model: Ensemble) -> str:
    """Twelve hexadecimal digits. Supports, comments and other notes do not change them."""
    features = [replace(feature, missing_share=None, groups=()) for feature in model.features]
    header = [model.target, model.classes, model.base, model.output, features]
    digest = sha256(encode(header).encode())
    for tree in model.trees:
        # Packing numbers is several times faster than writing them as JSON.
        numbers = _numbers(tree)
        digest.update(pack(f"<{len(numbers)}d", *numbers))
    return digest.hexdigest()[:12]


def _numbers(tree: Tree) -> list[float]:
    numbers: list[float] = [len(tree.nodes), tree.output]
    for node in tree.nodes:
        if isinstance(node, Leaf):
            numbers += node.value
            numbers.append(-1 if node.label is None else node.label)
            continue
        numbers += node.children
        if isinstance(node, NumberSplit):
            numbers += node.feature, node.missing, *node.thresholds
        elif isinstance(node, CategorySplit):
            numbers += node.feature, node.missing, node.other
            for group in node.groups:
                numbers += len(group), *sorted(group)
        else:
            for test in node.tests:
                if isinstance(test, Among):
                    values: list[float] = [test.negated, *sorted(test.codes)]
                else:
                    values = [end for span in test.spans for end in span]
                numbers += test.feature, test.missing, len(values), *values
    if tree.ids != tuple(range(1, len(tree.ids) + 1)):
        numbers += tree.ids
    return numbers
