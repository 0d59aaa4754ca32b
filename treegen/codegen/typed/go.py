"""The `go` target: one file of a package, as gofmt writes it."""

import math

from treegen.codegen.lowering import function_body
from treegen.codegen.naming import local_name, pascal_case
from treegen.codegen.syntax import Syntax
from treegen.codegen.typed.language import Language, TypedProgram, check_name
from treegen.ir.trees import Ensemble

GO = Language(
    syntax=Syntax(
        null="nil",
        nonfinite=("math.Inf(1)", "math.Inf(-1)", "math.NaN()"),
        mixes_numbers=False,
        name=local_name,
        is_nan="math.IsNaN({})",
        in_group=("group{1}[{0}]", "!group{1}[{0}]"),
        indent="\t",
        opening="if {} {{",
        result="return {}",
        assignment="{} := {}",
        operations={
            "abs": "math.Abs({})",
            "exp": "math.Exp({})",
            "log1p": "math.Log1p({})",
            "max": "max({}, {})",
            "max_of": "max({})",
            "if_above": "ifAbove({}, {}, {}, {})",
        },
        curve="curve{1}.at({0})",
        tight_products=True,
        width=96,
    ),
    missing="nil or NaN",
    field_name=pascal_case,
    # A category is read into an `any`, which can be compared both with a label and with nil.
    types={
        "number": ("*float64", "float64"),
        "date": ("*time.Time", "float64"),
        "time": ("*time.Duration", "float64"),
        "boolean": ("*bool", "any"),
        "text": ("*string", "any"),
        "code": ("*float64", "any"),
    },
    readers={
        "number": "number({})",
        "date": "unixSeconds({})",
        "time": "secondsOfDay({})",
        "boolean": "boolean({})",
        "text": "text({}, {}, []string{{{}}})",
        "code": "category({})",
        "unless": "unless({}, {})",
    },
    labels={str: "string", bool: "bool", int: "int64", float: "float64"},
    answer="{}",
    probabilities="[{1}]float64{{{0}}}",
)


def emit_go(model: Ensemble, package: str = "model") -> str:
    check_name("package", package, r"[a-z]\w*", "churn")
    program = TypedProgram(model, GO)
    used, operations = program.functions, program.arithmetic.operations
    answers = program.answers.values() if program.is_single and not model.classes else ()
    imports = {
        "math": used & {"number", "date", "time"}
        or operations & {"abs", "exp", "log1p"}
        or not all(math.isfinite(float(answer.prediction)) for answer in answers),
        "slices": used & {"text", "unless"},
        "strings": "text" in used,
        "time": used & {"date", "time"},
    }
    return program.render(
        "go/model.go.jinja",
        package=package,
        imports=[name for name, needed in imports.items() if needed],
        bodies=[function_body(arms, GO.syntax) for arms in program.trees],
    )
