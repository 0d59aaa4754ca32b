"""The `csharp` target: one static class."""

from collections.abc import Sequence

from treegen.codegen.lowering import function_body
from treegen.codegen.naming import local_name, pascal_case
from treegen.codegen.syntax import Syntax
from treegen.codegen.typed.language import Language, TypedProgram, check_name
from treegen.ir.trees import Ensemble

CSHARP = Language(
    syntax=Syntax(
        nonfinite=("double.PositiveInfinity", "double.NegativeInfinity", "double.NaN"),
        mixes_numbers=False,
        name=local_name,
        is_nan="double.IsNaN({})",
        in_group=("Group{1}.Contains({0})", "!Group{1}.Contains({0})"),
        opening="if ({})\n{{",
        operations={
            "abs": "Math.Abs({})",
            "exp": "Math.Exp({})",
            "log1p": "double.LogP1({})",
            "max": "Math.Max({}, {})",
            "if_above": "{} > {} ? {} : {}",
        },
        curve="Curve{1}.At({0})",
    ),
    missing="null or NaN",
    field_name=pascal_case,
    # The members of every object, the types that hold the fields, and the readers.
    reserved="""
        equals finalize get_hash_code get_type memberwise_clone reference_equals to_string inputs
        row read_category read_date read_text read_time read_unless argument_null_exception
    """,
    types={
        "number": ("double?", "double"),
        "date": ("DateTime?", "double"),
        "time": ("TimeOnly?", "double"),
        "boolean": ("bool?", "bool?"),
        "text": ("string?", "string?"),
        "code": ("double?", "double?"),
    },
    readers={
        "number": "{} ?? double.NaN",
        "date": "ReadDate({})",
        "time": "ReadTime({})",
        "boolean": "{}",
        "text": "ReadText({}, {}, [{}])",
        "code": "ReadCategory({})",
        "unless": "ReadUnless({}, [{}])",
    },
    labels={str: "string", bool: "bool", int: "long", float: "double"},
    answer="({})",
    probabilities="[{}]",
)


def emit_csharp(model: Ensemble, package: str | None = None, class_name: str = "Model") -> str:
    """`package` is the namespace."""
    check_name("class_name", class_name, r"[A-Z]\w*", "ChurnModel")
    if package is not None:
        check_name("package", package, r"[A-Za-z]\w*(\.[A-Za-z]\w*)*", "Acme.Scoring")
    program = TypedProgram(model, CSHARP)
    bodies = [function_body(arms, CSHARP.syntax, 2) for arms in program.trees]
    return program.render(
        "csharp/Model.cs.jinja",
        package=package,
        class_name=class_name,
        bodies=bodies,
        array=_array,
    )


def _array(statement: str, element: str, items: Sequence[str], depth: int) -> str:
    """The statement with an array in place of its `[]`.

    `dotnet format` puts each item of a long collection expression on a line of its own, but it
    leaves an array initializer as it is.
    """
    syntax, (before, _, after) = CSHARP.syntax, statement.rpartition("[]")
    margin = syntax.indent * depth
    if len(line := f"{margin}{before}[{', '.join(items)}]{after}") <= syntax.width:
        return line
    lines = syntax.filled((f"{item}," for item in items), depth + 1)
    return "\n".join(
        [f"{margin}{before}new {element}[]", f"{margin}{{", *lines, f"{margin}}}{after}"]
    )
