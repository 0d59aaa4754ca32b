import math
import re
import subprocess

import pytest

import treegen
from tests.codegen.models import model_of, stump
from tests.conftest import EXAMPLES, need_program
from tests.samples import MARKED, SAMPLES
from treegen.codegen.naming import comment_text, identifiers
from treegen.ir.conditions import Among, Within
from treegen.ir.features import Feature
from treegen.ir.trees import Leaf, ordered_list

STUMP = stump(Feature("unit price"), 0.3)


def render(text, folder, model=STUMP, **options):
    (folder / "mine.jinja").write_text(text, "utf-8")
    return treegen.emit(model, template=folder / "mine.jinja", **options)


def awk(model, rows, folder):
    program = treegen.emit(model, template=EXAMPLES / "score.awk.jinja")
    (folder / "score.awk").write_text(program, "utf-8")
    command = [need_program("awk"), "-f", folder / "score.awk"]
    done = subprocess.run(command, input=rows, capture_output=True, text=True, check=True)
    return done.stdout.splitlines()


def test_the_example_predicts_as_the_model_does(tmp_path):
    frame = treegen.read_table(EXAMPLES / "churn.csv").drop(columns=["customer_id", "signed_up"])
    model = treegen.learn(frame, "churn", prune=False)
    rows = frame.to_csv(sep="\t", index=False)
    assert awk(model, rows, tmp_path) == list(map(str, model.predict(frame)))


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


@pytest.mark.parametrize(
    ("sample", "text", "advice"),
    [
        ("list", "{{ rules[0].conditions | length }}", "use rule.tests"),
        ("list", "{% if trees[0].steps[0].condition %}{% endif %}", "use step.tests"),
        ("edited", "{{ rules[0].id }}", "use rule.rule_id"),
        ("edited", "{{ rules[0].probabilities | literal }}", "withheld"),
        ("decided", "{{ rules[0].value[0] }}", "use rule.prediction"),
        ("decided", "{{ cutoff }}", "use rule.prediction"),
        ("calibrated", "{% if link == 'sigmoid' %}{% endif %}", "use formulas"),
        ("log-target", "{{ divisor }}", "use formulas"),
    ],
)
def test_a_template_for_plain_trees_fails_on_what_it_cannot_know(sample, text, advice, tmp_path):
    with pytest.raises(treegen.TreegenError, match=f"line 1: .* is undefined: .*{advice}"):
        render(text, tmp_path, treegen.Model(SAMPLES[sample]))


def test_a_plain_output_has_its_four_names(tmp_path):
    model = model_of([], [[Leaf((1.0,))]] * 2, (0, 1), link="sigmoid", divisor=2, cutoff=0.5)
    text = "{{ link }} {{ divisor }} {{ cutoff }} {{ tie }}"
    assert render(text, tmp_path, model) == "sigmoid 2 0.5 first"


def test_the_context_of_a_list(tmp_path):
    text = (
        "{{ is_list }}{% for step in trees[0].steps if step.rule %} {{ step.rule.rule_id }}"
        "{% for test in step.tests %}:{{ test.feature.name }}{% endfor %}{% endfor %} "
        "{{ rules[2].tests[0].ranges[0][0] | literal }}"
    )
    assert render(text, tmp_path, treegen.Model(SAMPLES["edited"])) == (
        'True 7:tenure:plan 2:joined:autopay 30:called:tenure 4 "16:59:59"'
    )


def test_the_manuals_macro_writes_any_output_stage(tmp_path):
    manual = (EXAMPLES.parent / "docs" / "templates.md").read_text("utf-8")
    [text] = re.findall(r"```jinja\n(.*?)```", manual, re.DOTALL)
    names = {"score": 0.5, "exp": math.exp}
    exec(render(text, tmp_path, treegen.Model(SAMPLES["log-target"])), names)
    assert names["values"] == pytest.approx([math.expm1(0.5 / 2 * 1.5 + 2)])


def test_the_example_takes_a_list_with_markers(tmp_path):
    rules = [
        (
            [Within(0, ((-math.inf, 6.5),), False), Among(1, frozenset({2}), False, True)],
            Leaf((1.0,)),
        )
    ]
    model = model_of(MARKED, [ordered_list(rules, Leaf((2.0,)))])
    rows = "tenure\tplan\n3\t pro\n3\t?\n3\tbasic\n-999\tpro\nNA\tpro\n"
    assert awk(model, rows, tmp_path) == ["1.0", "1.0", "2.0", "2.0", "2.0"]
    with pytest.raises(subprocess.CalledProcessError):
        awk(model, "tenure\tplan\n$3\tpro\n", tmp_path)
