"""AND, OR and NOT, with no more calls than they need."""

from typing import NamedTuple, TypeAlias

from treegen.codegen.excel.literals import call


class Call(NamedTuple):
    function: str
    arguments: tuple["Test", ...]

    def __str__(self) -> str:
        if not self.arguments:
            return "TRUE" if self.function == "AND" else "FALSE"
        return call(self.function, *map(str, self.arguments))


Test: TypeAlias = Call | str


def all_of(*tests: Test) -> Test:
    return _joined("AND", tests)


def any_of(*tests: Test) -> Test:
    return _joined("OR", tests)


def negated(test: Test) -> Test:
    if isinstance(test, Call) and test.function == "NOT":
        return test.arguments[0]
    return Call("NOT", (test,))


def matches(pattern: str, operands: list[str]) -> Test:
    """Whether the comparison `pattern`, with an operand after it, holds for any of them.

    A comparison with an array gives an array, so it keeps its OR even when alone.
    """
    closing = ")" if pattern.endswith(",") else ""
    tests = tuple(pattern + operand + closing for operand in operands)
    return tests[0] if len(tests) == 1 and operands[0][0] != "{" else Call("OR", tests)


def _joined(function: str, tests: tuple[Test, ...]) -> Test:
    tests = tuple(test for test in tests if test != Call(function, ()))
    if len(tests) == 1:
        return tests[0]
    arguments: list[Test] = []
    for test in tests:
        is_same = isinstance(test, Call) and test.function == function
        arguments += test.arguments if isinstance(test, Call) and is_same else [test]
    return Call(function, tuple(arguments))
