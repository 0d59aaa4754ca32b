"""Checksums by which a `.rules` or SQL file that is read back shows what was edited in it.

A rule's figures describe the rows that fire it. Those depend on its own conditions and on the
earlier rules that overlap it, in any order, and on nothing else: not on any rule's id or label.
"""

import re
from collections.abc import Sequence
from hashlib import sha256
from itertools import chain

import numpy as np

from treegen.ir.conditions import Condition, Within
from treegen.ir.features import Feature, Label
from treegen.ir.trees import Leaf, Tally
from treegen.rewrite.boxes import BoxIndex, Space


def checksum(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:8]


def row_checksums(features: Sequence[Feature], rules: Sequence[Sequence[Condition]]) -> list[str]:
    """For each rule, a text that stays the same only while the same rows fire it."""
    own = [checksum(sorted(_meaning(features[t.feature], t) for t in tests)) for tests in rules]
    space = Space(features, chain.from_iterable(rules))
    index = BoxIndex(space, map(space.box, rules))
    # A sum does not depend on the order of the earlier rules, and is quick for thousands of them.
    numbers, found = np.array([int(text, 16) for text in own], np.int64), []
    for rule, box in enumerate(index.boxes):
        earlier = index.meeting(box, (1 << rule) - 1).to_bytes(rule // 8 + 1, "little")
        overlaps = np.unpackbits(np.frombuffer(earlier, np.uint8), count=rule, bitorder="little")
        found.append(checksum(own[rule], int(numbers[:rule] @ overlaps)))
    return found


def figures_checksum(
    rows: str, classes: Sequence[Label], leaf: Leaf, held_out: Tally | None
) -> str:
    """It covers the figures too, so that nobody takes an edited figure for a counted one."""
    rows_held_out, counts_held_out, mean, _ = held_out or Tally(0.0)
    by_class = [
        sorted((str(label), n) for label, n in zip(classes, numbers, strict=False) if n)
        for numbers in (leaf.value, leaf.counts, counts_held_out)
    ]
    return checksum(rows, leaf.support, rows_held_out, mean, by_class)


def _meaning(feature: Feature, test: Condition) -> str:
    """The same for every way to write one condition, whatever the order of the header."""
    values: object
    if isinstance(test, Within):
        values = [end + 0.0 for span in test.spans for end in span]  # not -0.0
    elif feature.kind == "boolean":
        values = [test.holds(0), test.holds(1)]
    else:
        values = test.negated, sorted(str(feature.categories[code]) for code in test.codes)
    return ascii((feature.name, sorted(feature.spelling.missing), values, test.missing))


def readings_checksum(sql: str) -> str:
    """Of the step that reads the columns in a query of treegen's, to show that it is unedited."""
    step = re.search(r"^WITH inputs_? AS \($.*?^\)", sql, re.MULTILINE | re.DOTALL)
    return checksum(step[0].split() if step else None)
