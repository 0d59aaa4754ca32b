"""Interrupts, full disks, closed pipes, links and terminals, in real processes."""

import gzip
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

import treegen
from tests.cli.shell import environment, shell

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals, links and terminals")


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def on_a_terminal(*command):
    """All that the command shows."""
    ours, theirs = os.openpty()
    variables = environment(TERM="xterm")
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=variables):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error
            while piece := os.read(ours, 65536):
                shown += piece
    os.close(ours)
    return shown.decode()


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    "command",
    [
        "learn churn.csv --target churn",
        "tune tennis.csv --target PlayTennis --test churn.csv",
        "emit model.json --template churn.csv",
        "predict model.json churn.csv",
        "predict churn.csv tennis.csv",
        "report model.json --data churn.csv",
    ],
)
def test_no_output_overwrites_an_input(cli, command, link):
    if link:
        link("churn.csv", "link.csv")
    before = contents()
    printed = cli(f"{command} -o {'link' if link else 'churn'}.csv", status=2)
    assert "is the input churn.csv" in printed.err
    assert contents() == before


def test_nor_one_that_the_shell_redirected(folder):
    assert "is the input" in shell("treegen predict model.json - -o churn.csv <churn.csv", 2).stderr


def test_modes_and_links_are_kept(cli):
    Path("private.py").touch(0o600)
    os.symlink("private.py", "link.py")
    earlier = os.umask(0o027)
    try:
        cli("emit model.json -o link.py -o new.py")
    finally:
        os.umask(earlier)
    assert Path("link.py").is_symlink()
    assert Path("private.py").read_text() == Path("new.py").read_text() != ""
    assert [os.stat(name).st_mode & 0o777 for name in ("private.py", "new.py")] == [0o600, 0o640]


def test_devices_are_written_not_replaced(cli):
    Path("log").write_text("earlier\n")
    shell("treegen emit model.json --to sql -o /dev/stdout >>log")
    assert Path("log").read_text() == "earlier\n" + cli("emit model.json --to sql").out
    assert cli("predict model.json churn.csv -o /dev/null").out == ""
    assert Path("/dev/null").is_char_device()


def test_a_refused_output_leaves_the_others(cli):
    Path("a.py").write_text("earlier")
    before = contents()
    cli("emit model.json -o a.py -o a.sql --rename nothing=x", status=2)
    assert contents() == before


def test_a_full_disk_leaves_every_file(folder):
    for name in "small.dot", "large.py":
        Path(name).write_text("earlier")
    before = contents()
    command = "treegen emit model.json --max-depth 0 -o small.dot -o large.py"
    done = shell(f"ulimit -f 2; {command}", 2, PYTHONDONTWRITEBYTECODE="1")
    assert done.stderr == "error: cannot write large.py: File too large\n"
    assert contents() == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_full_standard_output(folder):
    done = shell("treegen emit model.json >/dev/full", 2)
    assert done.stderr == "error: cannot write standard output: No space left on device\n"


@pytest.mark.parametrize("output", ["", "-o /dev/stdout"])
def test_a_closed_pipe_is_quiet(folder, output):
    command = f"treegen predict model.json churn.csv --keep '*' --explain {output} | head -c 11"
    done = shell(command, 128 + signal.SIGPIPE)
    assert (done.stdout, done.stderr) == ("customer_id", "")


@pytest.mark.parametrize(
    "command",
    [
        "learn churn.csv --target churn --max-rules 3",
        "shorten model.json",
        "recount model.json churn.csv",
        "decide model.json --threshold 0.2 --positive yes",
    ],
)
def test_files_are_written_though_nobody_reads_the_rules(folder, command):
    shell(f"treegen {command} -o out.json | true", 128 + signal.SIGPIPE)
    assert Path("out.json").exists()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_trace(folder, name):
    number = signal.Signals[name]
    Path("out.csv").write_text("earlier")
    before = contents()
    with subprocess.Popen(
        ["treegen", "predict", "model.json", "-", "-o", "out.csv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment(),
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a test runner may ignore it
    ) as process:
        # It opens its draft, then waits for rows that never come.
        while len(os.listdir()) == len(before) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(60) == -number
        assert process.stderr.read() == b""
    assert contents() == before


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_copy_of_the_input(folder, name):
    header, rows = Path("churn.csv").read_bytes().split(b"\n", 1)
    Path("big.csv.gz").write_bytes(gzip.compress(header + b"\n" + rows * 10, 1))
    Path("scratch").mkdir()
    number = signal.Signals[name]
    with subprocess.Popen(
        ["treegen", "predict", "model.json", "big.csv.gz", "--keep", "*"],
        stdout=subprocess.PIPE,
        env=environment() | {"TMPDIR": os.path.abspath("scratch")},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stdout.read(10)  # it now waits to write more than the pipe holds
        assert os.listdir("scratch")
        process.send_signal(number)
        process.communicate()
    assert (process.returncode, os.listdir("scratch")) == (-number, [])


def test_a_run_that_cannot_print_keeps_the_earlier_file(folder):
    Path("out.json").write_text("earlier")
    shell("treegen learn tennis.csv --target PlayTennis -o out.json >/dev/full", 2)
    assert Path("out.json").read_text() == "earlier"


def test_output_is_utf8_in_any_locale(folder):
    command = "treegen emit model.json --lang zh"
    done = shell(command, LC_ALL="C", PYTHONIOENCODING="ascii", PYTHONUTF8="0")
    assert "如果" in done.stdout


def test_text_cannot_drive_the_terminal(cli):
    label = "[red]\x1b[2J\x9b\u202ex"
    Path("rows.csv").write_text("x,y\n" + f"0,{label}\n1,plain\n" * 5, encoding="utf-8")
    cli("learn rows.csv --target y -o odd.json")
    assert label in cli("predict odd.json rows.csv").out
    spelled = r"[red]\x1b[2J\x9b\u202ex"
    assert spelled in on_a_terminal("treegen", "predict", "odd.json", "rows.csv")
    assert spelled in cli(f"emit '{label}'", status=2).err
    assert "\x1b" not in cli(f"emit odd.json '--{label}'", status=2).err


def test_a_bar_appears_on_a_terminal_once_work_is_long(folder):
    script = "from treegen.cli import main, terminal; terminal.PATIENCE = {}; main.main()"
    for patience, drawn in (0, True), (600, False):
        command = ["python", "-c", script.format(patience), "predict", "model.json", "churn.csv"]
        assert ("Predicting" in on_a_terminal(*command, "-o", "out.csv")) == drawn


@pytest.mark.parametrize("command", ["evaluate {} model.json", "diff model.json model.json {}"])
def test_a_misplaced_url_shows_no_password(cli, command):
    error = cli(command.format("postgresql://ann:hunter2@127.0.0.1/shop"), status=2).err
    assert "ann:***@" in error
    assert "hunter2" not in error


def test_load_does_not_echo_a_url():
    with pytest.raises(
        treegen.TreegenError, match=r"^a model is loaded from a file, and this is a URL$"
    ):
        treegen.load("postgresql://ann:hunter2@127.0.0.1/shop")
