import subprocess

import pytest

import treegen
from tests.codegen.models import stump
from tests.conftest import EXAMPLES, need_program
from treegen.codegen.naming import comment_text, identifiers
from treegen.ir.features import Feature

STUMP = stump(Feature("unit price"), 0.3)


def render(text, folder, model=STUMP, **options):
    (folder / "mine.jinja").write_text(text, "utf-8")
    return treegen.emit(model, template=folder / "mine.jinja", **options)


def test_the_example_predicts_as_the_model_does(tmp_path):
    frame = treegen.read_table(EXAMPLES / "churn.csv").drop(columns=["customer_id", "signed_up"])
    model = treegen.learn(frame, "churn", prune=False)
    program = treegen.emit(model, template=EXAMPLES / "score.awk.jinja")
    (tmp_path / "score.awk").write_text(program, "utf-8")
    command = [need_program("awk"), "-f", tmp_path / "score.awk"]
    rows = frame.to_csv(sep="\t", index=False)
    done = subprocess.run(command, input=rows, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == list(map(str, model.predict(frame)))


def test_the_context(tmp_path):
    text = (
        "{% for rule in rules %}{% set c = rule.conditions[0] %}"
        "{{ rule.id }} {{ c.feature.variable }} {{ c.ranges }} {{ c.missing }} "
        "{{ rule.prediction }};{% endfor %}{{ options.note | literal }}"
    )
    assert render(text, tmp_path, note='"a"') == (
        r'1 in_unit_price [(None, 0.3)] False 1.0;2 in_unit_price [(0.3, None)] True 2.0;"\"a\""'
    )
    dated = stump(Feature("day", "date"), 86_399.0)
    bound = "{{ rules[0].conditions[0].ranges[0][1] | literal }}"
    assert render(bound, tmp_path, dated) == '"1970-01-01T23:59:59"'


def test_it_may_include_templates_beside_it(tmp_path):
    (tmp_path / "part.jinja").write_text("{{ target }}")
    assert render("{% include 'part.jinja' %}", tmp_path) == "y"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ features[0].__class__.__name__ }}", "line 1: access to attribute '__class__'"),
        ("{{ fail.__globals__.keys() }}", "unsafe"),
        ("{{ rules.clear() }}", "unsafe"),
        ("{% include 'notes.txt' %}", "cannot include 'notes.txt'"),
        ("{% include '../outside.jinja' %}", "cannot include"),
        ("\n{{ rulez }}", "mine.jinja, line 2: 'rulez' is undefined"),
        ("\n\n{% for %}", "mine.jinja, line 3"),
        ("{{ fail('no forests') }}", "line 1: no forests"),
        ("{% include 'mine.jinja' %}", "recursion"),
    ],
)
def test_a_faulty_template_gets_a_message(text, message, tmp_path):
    (folder := tmp_path / "templates").mkdir()
    (folder / "notes.txt").write_text("private")
    (tmp_path / "outside.jinja").write_text("private")
    with pytest.raises(treegen.TreegenError, match=message):
        render(text, folder)


def test_emit_needs_a_target_or_a_template(tmp_path):
    with pytest.raises(treegen.TreegenError, match="a target"):
        treegen.emit(STUMP)
    with pytest.raises(treegen.TreegenError, match="no template at"):
        treegen.emit(STUMP, template=tmp_path / "absent.jinja")


def test_identifiers_are_distinct_and_legal():
    names = ["a b", "a-b", "a_b_1", "class", "2nd", "体温", "", "petalLength"]
    expected = ["a_b", "a_b_1", "a_b_1_2", "class_", "x2nd", "体温", "x6", "petal_length"]
    assert identifiers(names, {"class"}) == expected
    assert identifiers(["体温", "Café"], ascii_only=True) == ["x0", "cafe"]


def test_comment_text_is_inert():
    assert comment_text("a */ b\n${c}\\") == "a *[U+002F] b[U+000A]$[U+007B]c}[U+005C]"
    assert comment_text("size (m²), 体温 <= 5%") == "size (m²), 体温 <= 5%"
