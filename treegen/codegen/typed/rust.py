"""The `rust` target: one module."""

from treegen.codegen.lowering import function_body
from treegen.codegen.syntax import Syntax, braced_escape
from treegen.codegen.typed.language import Language, TypedProgram
from treegen.ir.trees import Ensemble

_KEYWORDS = """
    abstract as async await become box break const continue crate do dyn else enum extern false
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self
    static struct super trait true try type typeof unsafe unsized use virtual where while yield
"""

RUST = Language(
    syntax=Syntax(
        null="None",
        nonfinite=("f64::INFINITY", "f64::NEG_INFINITY", "f64::NAN"),
        mixes_numbers=False,
        escape=braced_escape,
        is_nan="{}.is_nan()",
        is_null=("{}.is_none()", "{}.is_some()"),
        category="Some({})",
        in_group=("GROUP_{1}.contains(&{0})", "!GROUP_{1}.contains(&{0})"),
        opening="if {} {{",
        last_result="{}",
        assignment="let {} = {};",
        operations={
            "abs": "f64::abs({})",
            "exp": "f64::exp({})",
            "log1p": "f64::ln_1p({})",
            "max": "f64::max({}, {})",
            "max_of": "[{}].into_iter().fold(f64::NEG_INFINITY, f64::max)",
            "if_above": "if {} > {} {{ {} }} else {{ {} }}",
        },
        curve="CURVE_{1}.at({0})",
    ),
    missing="None or NaN",
    field_name=str,
    reserved=_KEYWORDS,
    inputs="self",
    types={
        "number": ("Option<f64>", "f64"),
        "date": ("Option<i64>", "f64"),
        "time": ("Option<u32>", "f64"),
        "boolean": ("Option<bool>", "Option<bool>"),
        "text": ("Option<&'a str>", "Option<&'a str>"),
        "code": ("Option<f64>", "Option<f64>"),
    },
    readers={
        "number": "{}.unwrap_or(f64::NAN)",
        "date": "{}.map_or(f64::NAN, |seconds| seconds as f64)",
        "time": "{}.map_or(f64::NAN, f64::from)",
        "boolean": "{}",
        "text": "text({}, {}, &[{}])",
        "code": "category({})",
        "unless": "unless({}, &[{}])",
    },
    labels={str: "&'static str", bool: "bool", int: "i64", float: "f64"},
    answer="({})",
    probabilities="[{}]",
)


def emit_rust(model: Ensemble) -> str:
    program = TypedProgram(model, RUST)
    bodies = [function_body(arms, RUST.syntax, 2) for arms in program.trees]
    calls = [f"x.tree_{number + 1}()" for number in range(len(bodies))]
    return program.render("rust/model.rs.jinja", bodies=bodies, calls=calls)
