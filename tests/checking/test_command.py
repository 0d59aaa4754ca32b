"""`verify` on any program that reads and prints CSV."""

import shlex
import sys

import pytest

import treegen
from tests.cli.shell import shell
from tests.codegen.models import stump
from tests.conftest import need_program
from tests.samples import SAMPLES
from treegen.ir.features import Feature

STUMP = stump(Feature("x"), 0.3)
SCORER = """
import csv, sys
out = csv.writer(sys.stdout)
out.writerow(["rule_id", "prediction", "probability_yes"])
for row in csv.DictReader(sys.stdin):
    if row["tenure"] and float(row["tenure"]) <= 6.5:
        out.writerow([1, "yes", 0.3])
    elif row["called"] < "17:00:00":
        out.writerow([2, "no", 0.05])
    else:
        out.writerow([3, "no", 0.15])
"""


def python(program):
    return shlex.join([sys.executable, "-S", "-c", program])


def test_a_program_with_named_outputs():
    result = treegen.verify(treegen.Model(SAMPLES["decided"]), command=python(SCORER))
    assert result.ok, result
    assert result.checks[0].compared == ("rule ids", "predictions", "probabilities")


@pytest.mark.parametrize(
    ("old", "new"), [("<= 6.5", "< 6.5"), ("17:00:00", "17:00:01"), ("0.15", "0.16"), ("[3", "[4")]
)
def test_a_wrong_program_fails(old, new):
    result = treegen.verify(
        treegen.Model(SAMPLES["decided"]), command=python(SCORER.replace(old, new))
    )
    assert result.differences


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("echo broken >&2; exit 3", "status 3\n  broken"),
        ("echo 1", "printed 1 lines for 4 rows"),
        ("cat", "has no column 'prediction'"),
    ],
)
def test_a_program_that_gives_no_answers(command, message):
    assert message in treegen.verify(STUMP, command=command).checks[0].failure


def test_one_prediction_on_each_line_from_the_command_line(tmp_path):
    need_program("awk")
    STUMP.save(tmp_path / "model.json")
    for operator, status in ("<=", 0), ("<", 1):
        program = f"NR > 1 {{ print /^[0-9]/ && $1 {operator} 0.3 ? 1 : 2 }}"
        command = shlex.quote(shlex.join(["awk", program]))
        shell(f"treegen verify {tmp_path}/model.json --command {command}", status)


@pytest.mark.parametrize(
    "options", [{}, {"target": "python", "command": "cat"}, {"command": "cat", "url": "x"}]
)
def test_a_command_stands_in_place_of_a_target(options):
    with pytest.raises(treegen.TreegenError, match="`command=`"):
        treegen.verify(STUMP, **options)
