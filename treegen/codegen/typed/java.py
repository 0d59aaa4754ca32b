"""The `java` target: one class, divided so as to stay within the limits of class files.

A method may have 64 KB of bytecode, and HotSpot only interprets one of over 8,000 bytes. A class
may have 65,535 constants, and a string 65,535 bytes. So a large tree becomes several methods,
the methods go into nested classes, and long tables are text that is parsed once.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from treegen.codegen.lowering import Arm, Result, function_body
from treegen.codegen.naming import camel_case, local_name
from treegen.codegen.syntax import Syntax
from treegen.codegen.typed.language import Language, TypedProgram, check_name
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble

# Sizes are in characters of source, each of which makes at most about one byte of bytecode.
_METHOD_SIZE, _CLASS_SIZE = 5_000, 150_000
_MOST_METHODS = 400  # in a class, one of whose methods calls all the others
_LINES_PER_TEXT_BLOCK = 600
_MOST_INPUTS, _MOST_SCORES, _MOST_IN_GROUP = 3_000, 1_000, 5_000

_KEYWORDS = """
    abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package private protected public return row short static strictfp super
    switch synchronized this throw throws transient true try void volatile while
"""


def _utf16_escapes(text: str) -> str:
    return re.sub("....", r"\\u\g<0>", text.encode("utf-16-be").hex())


def _escape(character: str) -> str:
    # The compiler reads \u000a as a real line break, even inside a string.
    return f"\\{ord(character):03o}" if character.isascii() else _utf16_escapes(character)


JAVA = Language(
    syntax=Syntax(
        nonfinite=("Double.POSITIVE_INFINITY", "Double.NEGATIVE_INFINITY", "Double.NaN"),
        mixes_numbers=False,
        escape=_escape,
        name=local_name,
        is_nan="Double.isNaN({})",
        equal="Objects.equals({}, {})",
        unequal="!Objects.equals({}, {})",
        is_null=("{} == null", "{} != null"),
        in_group=("Group{1}.LABELS.contains({0})", "!Group{1}.LABELS.contains({0})"),
        operations={
            "abs": "Math.abs({})",
            "exp": "Math.exp({})",
            "log1p": "Math.log1p({})",
            "max": "Math.max({}, {})",
            "if_above": "{} > {} ? {} : {}",
        },
        curve="CURVE_{1}.at({0})",
        comma_ends_call=False,
    ),
    missing="null or NaN",
    field_name=camel_case,
    reserved=_KEYWORDS,
    types={
        "number": ("Double", "double"),
        "date": ("LocalDateTime", "double"),
        "time": ("LocalTime", "double"),
        "boolean": ("Boolean", "Boolean"),
        "text": ("String", "String"),
        "code": ("Double", "Double"),
    },
    readers={
        "number": "number({})",
        "date": "epochSeconds({})",
        "time": "secondsOfDay({})",
        "boolean": "{}",
        "text": "text({}, {}, List.of({}))",
        "code": "category({})",
        "unless": "unless({}, {})",
    },
    labels={str: "String", bool: "boolean", int: "long", float: "double"},
    whole_label="{}L",
    answer="new Rule({})",
    probabilities="{}",
)


class Method(NamedTuple):
    name: str
    body: str
    tree: int | None  # its position, unless the method is only a part of a tree


def emit_java(model: Ensemble, package: str | None = None, class_name: str = "Model") -> str:
    check_name("class_name", class_name, r"[A-Za-z]\w*", "ChurnModel")
    if package is not None:
        check_name("package", package, r"[a-z]\w*(\.[a-z]\w*)*", "com.example.scoring")
    _check_limit(len(model.used_features), _MOST_INPUTS, "inputs")
    _check_limit(max(len(model.base), len(model.classes)), _MOST_SCORES, "classes or scores")
    program = TypedProgram(model, JAVA)
    for group in program.lowering.groups:
        _check_limit(len(group.literals), _MOST_IN_GROUP, "categories in one test")
    holders = _Holders()
    for number, arms in enumerate(program.trees):
        holders.add(_divided(arms, holders.add), number)
    code = program.render(
        "java/Model.java.jinja",
        package=package,
        class_name=class_name,
        holders=holders.classes,
        compares_labels=any("Objects." in arm[2] for arms in program.trees for arm in arms),
        table=_table,
    )
    # Before Java 18, the compiler reads a file in the platform's own encoding.
    return re.sub("[^\0-\x7f]", lambda match: _utf16_escapes(match[0]), code)


def _check_limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise TreegenError(f"the model has {count:,} {what}; a Java method can hold {most:,}")


class _Holders:
    """The nested classes Trees1, Trees2 and so on, filled one after another."""

    def __init__(self) -> None:
        self.classes: list[list[Method]] = [[]]
        self._size = self._parts = 0

    def add(self, arms: Sequence[Arm], tree: int | None = None) -> Result:
        """Make a method of these arms, and give the call to it."""
        size = sum(map(_size, arms))
        if self._size + size > _CLASS_SIZE or len(self.classes[-1]) == _MOST_METHODS:
            self.classes.append([])
            self._size = 0
        self._size += size
        self._parts += tree is None
        name = f"part{self._parts}" if tree is None else f"tree{tree + 1}"
        self.classes[-1].append(Method(name, function_body(arms, JAVA.syntax, 3), tree))
        return Result(f"Trees{len(self.classes)}.{name}(x)")


def _size(arm: Arm) -> int:
    _, _, test, _, result = arm
    return len(test) + (len(result.value) if result else 0)


def _divided(arms: Sequence[Arm], call: Callable[[Sequence[Arm]], Result]) -> list[Arm]:
    """The same tree, with chains and the ends of chains moved out until it fits one method."""
    # From the last arm to the first, so each open chain is held backwards.
    chains: list[list[Arm]] = [[]]
    sizes = [0]
    for arm in reversed(arms):
        kind, depth, test, note, result = arm
        inner: list[Arm] = []
        size = _size(arm)
        if kind == "end":
            chains.append([])
            sizes.append(0)
        elif result is None:  # its own chain has just been completed
            inner, inner_size = chains.pop(), sizes.pop()
            if inner_size > _METHOD_SIZE // 2:
                arm, inner = (kind, depth, test, note, call(inner[::-1])), []
            else:
                size += inner_size
        if test and sizes[-1] + size > _METHOD_SIZE and len(chains[-1]) > 2:
            rest = call(chains[-1][::-1])
            chains[-1], sizes[-1] = [("end", depth, "", "", None), ("else", depth, "", "", rest)], 0
        chains[-1] += *inner, arm
        sizes[-1] += size
    return chains[-1][::-1]


def _table(numbers: Sequence[str]) -> str:
    """The arguments from which the template's `numbers` makes an array."""
    lines, margin = JAVA.syntax.filled(numbers, 2), JAVA.syntax.indent * 2
    starts = range(0, len(lines), _LINES_PER_TEXT_BLOCK)
    blocks = ("\n".join(lines[start : start + _LINES_PER_TEXT_BLOCK]) for start in starts)
    return ", ".join(f'"""\n{block}\n{margin}"""' for block in blocks)
