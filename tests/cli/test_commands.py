import json
import os
import pickle
import re
import runpy
import shlex
import sqlite3
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

import treegen
from tests.cli.shell import shell
from tests.conftest import EXAMPLES, need_module
from treegen.cli.app import app
from treegen.targets import TARGETS, options_of

COMMANDS = get_command(app).commands
TENNIS = "learn tennis.csv --target PlayTennis --algorithm id3"


def options(command):
    return {flag for parameter in COMMANDS[command].params for flag in parameter.opts}


def test_learn_prints_the_textbook_rules_and_writes_each_suffix(cli):
    printed = cli(f"{TENNIS} -o t.json -o t.py -o t.sql -o t.txt --table days")
    assert printed.out == Path("t.txt").read_text(encoding="utf-8")
    assert printed.out.count("THEN") == 5
    assert "14 rows" in printed.err
    days = pd.read_csv("tennis.csv")
    played = days["PlayTennis"].tolist()
    assert treegen.load("t.json").predict(days).tolist() == played
    assert list(map(runpy.run_path("t.py")["predict"], days.to_dict("records"))) == played
    database = sqlite3.connect(":memory:")
    days.to_sql("days", database)
    assert [label for (label,) in database.execute(Path("t.sql").read_text())] == played
    database.close()


def test_learn_traces_the_textbook_gains(cli):
    printed = cli(f"{TENNIS} --trace --show tree").out
    assert all(gain in printed for gain in ("0.2467", "0.1518", "0.0481", "0.0292"))
    assert "THEN" not in printed


def test_learn_labels_training_and_held_out_scores(cli):
    notes = cli("learn churn.csv --target churn --test-size 0.25").err
    assert re.search(r"900 training rows", notes)
    assert re.search(r"300 held-out rows", notes)


def test_learn_gives_the_model_that_the_api_gives(cli):
    cli(
        "learn churn.csv --target churn --no-prune --max-depth 3 --ignore plan --ignore logins "
        "--categorical support_calls --class-weight yes=3 --criterion entropy -o cli.json"
    )
    model = treegen.learn(
        treegen.read_table("churn.csv"),
        "churn",
        prune=False,
        max_depth=3,
        ignore=["plan", "logins"],
        categorical=["support_calls"],
        class_weight={"yes": 3},
        criterion="entropy",
    )
    assert Path("cli.json").read_text(encoding="utf-8") == model.to_json()


def test_reading_options_reach_the_reader(cli):
    Path("bare.txt").write_text("café|oui\nthé|non\n" * 3, encoding="cp1252")
    printed = cli("learn bare.txt --encoding cp1252 --names '\"a, b\", c' --target c")
    assert "a, b" in printed.out
    assert "café" in printed.out or "thé" in printed.out


def test_each_output_gets_the_options_that_it_takes(cli, churn):
    cli("emit model.json -o a.sql -o a.md -o a.json --dialect duckdb --rename plan=tier --lang zh")
    sql = treegen.emit(churn, "sql", dialect="duckdb", rename={"plan": "tier"})
    assert Path("a.sql").read_text(encoding="utf-8") == sql
    assert Path("a.md").read_text(encoding="utf-8") == treegen.emit(churn, "markdown", lang="zh")
    assert Path("a.json").read_bytes() == Path("model.json").read_bytes()


@pytest.mark.parametrize("target", TARGETS)
def test_emit_offers_every_target_and_its_options(cli, churn, target):
    assert cli(f"emit model.json --to {target}").out == treegen.emit(churn, target)
    assert {f"--{name.replace('_', '-')}" for name in options_of(target)} <= options("emit")


def test_a_named_target_overrules_the_suffix(cli, churn):
    assert cli("emit model.json --to numpy -o batch.py").out == ""
    assert Path("batch.py").read_text(encoding="utf-8") == treegen.emit(churn, "numpy")


@pytest.mark.parametrize("command", ["emit model.json --to sql", "predict model.json churn.csv"])
def test_a_dash_is_standard_output(cli, command):
    assert cli(f"{command} -o -").out == cli(command).out


def test_emit_renders_a_template(cli, churn):
    Path("count.jinja").write_text("{{ rules | length }} in {{ options.table }}")
    printed = cli("emit model.json --template count.jinja --table t")
    assert printed.out == f"{len(churn.rules)} in t"


def test_verify_exits_1_on_a_difference(cli):
    cli("emit model.json -o deployed.py")
    cli("verify model.json --to python --code deployed.py --data churn.csv")
    code = Path("deployed.py")
    code.write_text(re.sub(r"<= (?=\d)", "<= 1 + ", code.read_text()))
    assert cli("verify model.json --to python --code deployed.py", status=1).out


def test_evaluate_counts_what_predict_gets_right(cli):
    cli("predict model.json churn.csv --keep churn -o scored.csv")
    scored = pd.read_csv("scored.csv")
    result = json.loads(cli("evaluate model.json churn.csv --json").out)
    assert result["accuracy"] == pytest.approx((scored["churn"] == scored["prediction"]).mean())
    assert "training" in cli("evaluate model.json churn.csv").out
    assert json.loads(cli("evaluate model.json churn.csv --json --soft 0.1").out) != result


def test_tune_saves_the_best(cli):
    need_module("sklearn")
    grid = "--max-depth 1,none --criterion gini --min-samples-leaf 5"
    json.loads(cli(f"tune churn.csv --target churn {grid} --folds 2 --json -o best.json").out)
    assert len(treegen.load("best.json").rules) > 2
    assert "test" in cli(f"tune churn.csv --target churn {grid} --test churn.csv").out


def test_tune_reads_its_test_table_with_the_training_types(cli):
    # Alone, this test table would have numbers for `code` and `y`, and lacks the ignored column.
    Path("train.csv").write_text("note,code,y\n" + "n,1.1,01\nn,1.10,02\nn,none yet,01\n" * 9)
    Path("test.csv").write_text("code,y\n1.1,01\n1.10,02\n")
    grid = "--max-depth 2 --criterion gini --min-samples-leaf 1"
    columns = "--target y --ignore note --categorical code"
    printed = cli(f"tune train.csv {columns} --test test.csv {grid} --json")
    assert json.loads(printed.out)["best"]["accuracy"] == 1


def test_answers_that_match_no_class_are_refused_not_scored_as_zero(cli):
    assert "--class-names" in cli("evaluate model.json churn.csv --target plan", status=2).err


def test_emit_reads_its_data_with_the_table_options(cli):
    Path("rows.csv").write_text(Path("churn.csv").read_text(), encoding="utf-16")
    assert "--encoding" in cli("emit model.json --data rows.csv", status=2).err
    assert "Rule 1" in cli("emit model.json --data rows.csv --encoding utf-16").out


def test_report_writes_one_page(cli):
    need_module("matplotlib")
    cli("report model.json --data churn.csv --title 'Who <leaves>' -o report.html")
    assert "Who &lt;leaves&gt;" in Path("report.html").read_text(encoding="utf-8")


def test_a_pickle_needs_its_flag_and_takes_names(cli):
    need_module("sklearn")
    from sklearn.tree import DecisionTreeClassifier

    fitted = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    Path("tree.pkl").write_bytes(pickle.dumps(fitted))
    Path("rows.csv").write_text("size,kind\n0,small\n1,big\n")
    assert "--allow-pickle" in cli("emit tree.pkl", status=2).err
    named = "tree.pkl rows.csv --allow-pickle --feature-names size --class-names small,big"
    assert cli(f"predict {named}").out == "prediction\nsmall\nbig\n"
    assert "No answers" in cli(f"evaluate {named}").out
    assert json.loads(cli(f"evaluate {named} --target kind --json").out)["accuracy"] == 1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("learn nothing.csv --target a", "nothing.csv"),
        ("learn . --target a", "."),
        ("learn tennis.csv --target Golf", "Golf"),
        ("learn empty.csv --target a", "empty"),
        ("emit nothing.json", "nothing.json"),
        ("emit cut.json", "cut.json"),
        ("emit model.json --to cobol", "cobol"),
        ("emit model.json --to python --dialect duckdb", "--dialect; it is an option of sql"),
        ("emit model.json --to sql --template t.jinja", "not both"),
        ("emit model.json --to numpy -o a.py -o a.sql", "several outputs"),
        ("emit model.json --template nothing.jinja", "nothing.jinja"),
        ("verify model.json --to text", "text"),
        ("verify model.json --to python --code nothing.py", "nothing.py"),
        ("predict model.json tennis.csv", "support_calls"),
        ("predict model.json churn.csv --keep nothing", "nothing"),
        ("predict model.json churn.csv --keep plan,region", "repeat the option"),
        ("predict model.json churn.csv -o out.xlsx", "name a .csv or .parquet file"),
        ("emit model.json --view risk -o m.md", "such as model.sql"),
        ("evaluate model.json churn.csv --target nothing", "nothing"),
        # The table does not exist, so these are found before any work.
        ("learn nothing.csv --target a -o a.docx", "a.docx"),
        ("learn nothing.csv --target a -o no/a.py", "no folder"),
        ("learn nothing.csv --target a -o a.py -o ./a.py", "also the output"),
        ("learn nothing.csv --target a -o a.sql --dialect access", "access"),
        ("learn nothing.csv --target a --lang xx", "xx"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, command, cause):
    Path("empty.csv").touch()
    Path("cut.json").write_bytes(Path("model.json").read_bytes()[:200])
    before = sorted(os.listdir())
    printed = cli(command, status=2)
    assert printed.out == ""
    assert printed.err.startswith("error: ")
    assert cause in printed.err
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("learn tennis.csv", "--target"),
        (f"{TENNIS} --class-weight yes", "CLASS=X"),
        ("tune tennis.csv --target PlayTennis --max-depth 3,deep", "--max-depth"),
        ("emit model.json --to sql --rename plan", "FEATURE=COLUMN"),
    ],
)
def test_bad_usage_names_the_option(cli, command, cause):
    assert cause in cli(command, status=2).err


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_use_real_options(cli, command):
    examples = re.findall(rf" treegen {command} [a-z].*", cli(f"{command} --help").out)
    assert examples
    flags = {word for line in examples for word in shlex.split(line) if word.startswith("--")}
    assert flags <= options(command)


def test_the_manual_has_every_option():
    manual = (EXAMPLES.parent / "docs" / "cli.md").read_text(encoding="utf-8")
    flags = {flag for command in COMMANDS for flag in options(command) if flag.startswith("--")}
    assert flags <= set(re.findall(r"--[a-z-]+", manual))


def test_the_manual_has_every_public_name():
    manual = (EXAMPLES.parent / "docs" / "cli.md").read_text(encoding="utf-8")
    names = [name for name in (*dir(treegen), *dir(treegen.Model)) if not name.startswith("_")]
    assert set(names) <= set(re.findall(r"`(\w+)", manual.partition("## Python")[2]))


def test_version(cli):
    assert cli("--version").out == f"treegen {treegen.__version__}\n"


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", {"numpy", "pandas", "jinja2", "rich"}),
        (f"{TENNIS} -o t.py -o t.sql", {"rich", "sklearn", "scipy", "matplotlib", "duckdb"}),
    ],
)
def test_start_up_loads_only_what_it_needs(folder, command, unwanted):
    trace = shell(f"python -X importtime -m treegen {command}").stderr
    loaded = set(re.findall(r"\| +(\w+)$", trace, re.MULTILINE))
    assert "typer" in loaded
    assert not loaded & unwanted


@pytest.mark.parametrize("other", ["p.sql", "p.json", "p.rules"])
def test_a_filter_on_a_page_is_refused_beside_an_output_that_runs_every_rule(tmp_path, other):
    options = f"--target churn --classes yes -o p.md -o {other}"
    done = shell(f"cd {tmp_path}; treegen learn {EXAMPLES}/churn.csv {options}; [ $? = 2 ]")
    assert "decide" in done.stderr
    assert list(tmp_path.iterdir()) == []
