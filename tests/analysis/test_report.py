import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.conftest import EXAMPLES, need_module
from tests.samples import SAMPLES
from tests.strategies import any_models, decoded, encoded_rows
from treegen.analysis.regions import regions_of
from treegen.analysis.tallies import Sample


@pytest.fixture(autouse=True, scope="module")
def _matplotlib():
    need_module("matplotlib")


@settings(max_examples=15)
@given(st.data())
def test_any_model_has_a_report(data):
    ensemble = data.draw(any_models(st.text(min_size=1, max_size=4)))
    model, rows = treegen.Model(ensemble), decoded(ensemble, data.draw(encoded_rows(ensemble)))
    scored = {"data": rows, "target": model.predict(rows)} if data.draw(st.booleans()) else {}
    page = treegen.report(model, lang=data.draw(st.sampled_from(["en", "zh"])), **scored)
    assert page.count("<tr data-rule=") == len(model.rules)
    assert ('id="scores"' in page) == bool(scored)
    assert ('id="regions"' in page) == bool(ensemble.used_features)


def test_regions_change_at_the_thresholds_with_the_rest_held(iris):
    model = treegen.learn(iris, "species", criterion="entropy", prune=False)
    columns = {i: iris.iloc[:, i].to_numpy() for i in model.ensemble.used_features}
    regions = regions_of(model.ensemble, [2, 3], Sample(columns, np.zeros(150, int), model.classes))
    x, y = np.meshgrid(*(axis.edges[1:] for axis in regions.axes))
    corners = {"petal length": x.ravel(), "petal width": y.ravel()}
    corners = pd.DataFrame(corners | iris.iloc[:, :2].median().to_dict())
    assert np.array(model.classes)[regions.predicted.ravel()].tolist() == [*model.predict(corners)]


def test_it_holds_only_a_capped_sample_of_points():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(5_000, 2)), columns=["a", "b"])
    model = treegen.learn(table, table.a + table.b > 0, max_depth=3, prune=False)
    page = treegen.report(model, table.assign(name="Secret"), target=table.a + table.b > 0)
    assert "Secret" not in page
    assert page.partition('id="points"')[2].partition("</g>\n   <g id=")[0].count("<use") == 1_000
    assert "the 1,000 plotted points" in page
    assert "It holds no rows of data" in treegen.report(model)


def test_every_run_gives_the_same_bytes(tmp_path, churn):
    model = treegen.learn(churn, "churn")
    model.save(tmp_path / "model.json")
    (tmp_path / "matplotlibrc").write_text("font.size: 30\nsvg.fonttype: path")
    command = ["report", "model.json", "--data", EXAMPLES / "churn.csv", "-o", "report.html"]
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    subprocess.run(
        [sys.executable, "-m", "treegen", *command], cwd=tmp_path, env=environment, check=True
    )
    assert (tmp_path / "report.html").read_bytes() == treegen.report(model, churn).encode()


def test_an_unknown_language_or_absent_library_is_named(iris, monkeypatch):
    model = treegen.learn(iris, "species")
    with pytest.raises(treegen.TreegenError, match="`lang=`"):
        treegen.report(model, lang="fr")
    monkeypatch.setitem(sys.modules, "matplotlib.style", None)
    with pytest.raises(treegen.TreegenError, match=r"\.\[report\]"):
        treegen.report(model)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_kind_of_model_has_a_report(name):
    model = treegen.Model(SAMPLES[name])
    listed = re.findall(r'<tr data-rule="(\d+)"', treegen.report(model))
    assert sorted(map(int, listed)) == sorted(rule.id for rule in model.rules)


def test_the_command_can_say_that_rows_were_held_out(tmp_path, churn):
    treegen.learn(churn[:300], "churn").save(tmp_path / "model.json")
    churn[300:].to_csv(tmp_path / "test.csv", index=False)
    for command in "report model.json --data test.csv", "evaluate model.json test.csv":
        arguments = [sys.executable, "-m", "treegen", *command.split(), "--held-out"]
        printed = subprocess.check_output(arguments, cwd=tmp_path).decode()
        assert "900 held-out rows" in printed
        assert "may include" not in printed


def test_an_imitation_agrees_with_the_model_and_is_not_called_correct(churn):
    imitation = treegen.distill(treegen.learn(churn, "churn"), churn[:300], max_rules=3)
    page = treegen.report(imitation)
    assert "Agrees with the model" in page
    assert "as the imitated model labels them" in page
    assert "Correct" not in page
    checked = treegen.recount(imitation, churn[300:], held_out=True)
    assert "correct" in checked.rules[0].held_out_evidence


def test_both_languages_have_the_same_words():
    names = [
        set(
            re.findall(
                r"\{% set (\w+)", (EXAMPLES.parent / "templates/report" / name).read_text("utf-8")
            )
        )
        for name in ("words.en.jinja", "words.zh.jinja")
    ]
    assert names[0] == names[1]


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=2)
@given(data=st.data())
def test_every_kind_of_model_has_a_report_on_held_out_rows(name, data):
    ensemble = SAMPLES[name]
    model, rows = treegen.Model(ensemble), decoded(ensemble, data.draw(encoded_rows(ensemble)))
    page = treegen.report(model, rows, target=model.predict(rows)[::-1], held_out=True)
    assert f"Scores on {len(rows)} held-out rows" in page
