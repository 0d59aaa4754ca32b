"""A small tree, or a list, as if/else."""

from typing import Any

from treegen.codegen.c.literals import C, double
from treegen.codegen.lowering import Lowering, Result, function_body
from treegen.codegen.naming import comment_label, identifiers
from treegen.ir.features import Feature
from treegen.ir.inputs import missing_numbers
from treegen.ir.rules import answers_of
from treegen.ir.trees import CategorySplit, Ensemble

_MOST_COMPARISONS = 256  # past this nobody reads the if/else, and a table is faster

# The words of C and C++, the macros that compilers and our headers define, and our own names.
_RESERVED = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t
    char32_t char8_t class co_await co_return co_yield compl concept const const_cast consteval
    constexpr constinit continue decltype default delete do double dynamic_cast else enum errno
    explicit export extern false float for friend goto i386 if inline int isnan linux long
    math_errhandling mips mutable namespace new noexcept not not_eq nullptr operator or or_eq
    private protected public register reinterpret_cast requires restrict return row short signed
    sizeof sparc static static_assert static_cast std struct sun switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned
    using virtual void volatile wchar_t while xor xor_eq
"""


def suits_branches(model: Ensemble) -> bool:
    nodes = model.trees[0].nodes
    splits = (node for node in nodes if isinstance(node, CategorySplit))
    categories = sum(len(group) for split in splits for group in split.groups)
    return model.is_list or len(nodes) // 2 + categories <= _MOST_COMPARISONS


def branches_context(model: Ensemble) -> dict[str, Any]:
    """A function that returns the place of the rule that fires, counted from 1."""
    [tree], [rule_ids] = model.trees, model.rule_ids
    names = identifiers((f.name for f in model.features), _RESERVED.split(), ascii_only=True)
    results = {}
    for number, (position, answer) in enumerate(answers_of(model).items(), 1):
        rule = f"Rule {rule_ids[position]}: " if tree.ids else ""
        results[position] = Result(str(number), rule + comment_label(answer.prediction))
    lowering = Lowering(model, C, names)
    body = function_body(lowering.arms(tree, results), C)
    inputs = [(names[i], _value(model.features[i], i)) for i in sorted(lowering.tested)]
    return {"body": body, "inputs": inputs, "header_notes": lowering.header_notes()}


def _value(feature: Feature, position: int) -> str:
    cell = f"row[{position}]"
    if feature.kind == "category":  # its markers are found by the lookup of its code
        return cell
    markers = [
        f"({cell} >= {double(marker)} && {cell} < {double(marker + 1)})"
        if feature.in_seconds
        else f"{cell} == {double(marker)}"
        for marker in missing_numbers(feature)
    ]
    return f"{' || '.join(markers)} ? NAN : {cell}" if markers else cell
