"""The code in the README and the manual runs.

Each page runs from top to bottom, with one Python namespace, in a folder that holds a copy of
examples/. Of a shell block, only the commands that start with `treegen ` run.
"""

import re
import shutil
import sys

import pytest

from tests.cli.shell import shell
from tests.conftest import EXAMPLES, need
from treegen import TreegenError

ROOT = EXAMPLES.parent
PAGES = [ROOT / "README.md", EXAMPLES / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^treegen (?:.*\\\n)*.*", re.MULTILINE)
LACKING = re.compile(r"needs (.+?); install")
LINK = re.compile(r"\]\(([^():#]+)(?:#[^()]*)?\)")

each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix()
)


@pytest.mark.slow
@each_page
def test_code_runs(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # so that a page can import the code it emits
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    try:
        for block in BLOCK.finditer(text):
            language, code = block.groups()
            if language == "python":
                padding = "\n" * text.count("\n", 0, block.start(2))  # tracebacks give page lines
                exec(compile(padding + code, page, "exec"), namespace)
            elif language == "sh":
                for command in COMMAND.findall(code):
                    shell(command)
    except ModuleNotFoundError as error:
        need(False, error.name)
    except (AssertionError, TreegenError) as error:
        if lacking := LACKING.search(str(error)):
            need(False, lacking[1])
        raise
    finally:
        # Another page may emit a module of the same name.
        for emitted in tmp_path.glob("*.py"):
            sys.modules.pop(emitted.stem, None)


@each_page
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []
