"""A message names an option as the user wrote it: a keyword in Python, a flag in the shell."""

import ast
import re

import pytest
from typer.main import get_command

import treegen
from tests.cli.shell import shell
from tests.conftest import EXAMPLES
from treegen.cli.app import app

PACKAGE = EXAMPLES.parent / "treegen"
COMMANDS = get_command(app).commands.values()
FLAGS = {flag for command in COMMANDS for option in command.params for flag in option.opts}


def texts_outside_the_command_line():
    for path in PACKAGE.rglob("*.py"):
        if "cli" not in path.relative_to(PACKAGE).parts:
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield path.name, node.value


def test_only_the_command_line_spells_flags():
    texts = texts_outside_the_command_line()
    found = [(name, flag) for name, text in texts for flag in re.findall(r"--[a-z][a-z-]+", text)]
    assert [(name, flag) for name, flag in found if flag in FLAGS] == []


def test_one_error_in_both_spellings():
    frame = treegen.read_table(EXAMPLES / "churn.csv")
    with pytest.raises(treegen.TreegenError, match='`task="classification"`'):
        treegen.learn(frame, "monthly_fee", algorithm="c45")
    command = f"treegen learn {EXAMPLES}/churn.csv --target monthly_fee --algorithm c45"
    assert "--task classification" in shell(command, status=2).stderr
