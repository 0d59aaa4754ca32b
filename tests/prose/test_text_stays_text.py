"""Names, categories and labels are shown as they are, and never acted on."""

import csv
import io
import re
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import treegen
from tests.conftest import need_program
from tests.strategies import any_models
from treegen.ir.features import Feature
from treegen.ir.trees import CategorySplit, Ensemble, Leaf, Tree

AWKWARD = [
    *("<b>x</b>", "&amp;", "]]>", "a|b", "*a*", "_a_", "`a`", "[a](b)", "~~a~~", "# a", "$a$"),
    *("\\N", "a\\", 'a"b', "{{ x }}", "{0}", "=1+1", "+a", "-a", "@a", " =a", "a;=1", "\t=a"),
    *("a\nb", "a\rb", "\x1b[31m", "\u202eab", "\x00", "\x85", "\u2028", "\ufffe", "体温"),
]
ANY_MODEL = any_models(st.one_of(st.sampled_from(AWKWARD), st.text(max_size=6))).map(treegen.Model)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def named(text):
    """A stump whose feature, category, target and first class are all this text."""
    split = CategorySplit(0, (frozenset({0}), frozenset()), (1, 2), 1, 1)
    tree = Tree((split, Leaf((1.0, 0.0)), Leaf((0.0, 1.0))))
    feature = Feature(text, "category", (text, "other"))
    return treegen.Model(Ensemble((feature,), (tree,), text, (text, "b"), (0.0, 0.0), source=text))


def svg_texts(svg):
    return [element.text.strip() for element in ElementTree.fromstring(svg).findall(".//{*}text")]


@given(ANY_MODEL, st.sampled_from(["en", "zh"]))
def test_no_control_character_reaches_the_terminal(model, lang):
    for target in "text", "markdown", "csv", "tree", "dot", "svg":
        text = treegen.emit(model, target, lang=lang).removeprefix("\ufeff")
        assert text.replace("\n", "").isprintable()
    assert svg_texts(text)


@given(ANY_MODEL)
def test_markdown_and_html_show_each_rule_as_it_is(model):
    markdown = MarkdownIt().enable(["table", "strikethrough"])
    table = {"p", "table", "thead", "tbody", "tr", "th", "td"}
    for html, tags in (
        (markdown.render(treegen.emit(model, "markdown")), {"h1"}),
        (model._repr_html_(), {"div", "strong", "br"}),
    ):
        page = Page(html)
        assert page.tags <= table | tags
        assert {part for r in model.rules for part in (r.premise, r.outcome)} <= set(page.texts)


@pytest.mark.parametrize("text", AWKWARD)
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_starts_a_formula(text, delimiter):
    sheet = treegen.emit(named(text), "csv")
    rows = list(csv.reader(io.StringIO(sheet), delimiter=delimiter))
    assert len(rows) == 3
    assert not any(re.match(r"\s*[-=+@]", cell) for row in rows for cell in row)


@pytest.mark.parametrize("text", AWKWARD)
def test_pictures_show_the_name_as_the_rules_do(text):
    model = named(text)
    name = model.rules[0].premise.split(" is ")[0]
    drawn = subprocess.run(
        [need_program("dot"), "-Tsvg"],
        input=treegen.emit(model, "dot").encode(),
        capture_output=True,
        check=True,
    )
    for svg in treegen.emit(model, "svg"), drawn.stdout:
        texts = svg_texts(svg)
        # The split, the leaf, the legend and, as a category is always quoted, perhaps the branch.
        assert texts.count(name) == 3 + name.startswith('"')
        assert f"Tree for {name}" in texts
