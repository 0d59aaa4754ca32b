"""Building C into a shared library with the machine's compiler, through a private cache."""

import ctypes
import hashlib
import os
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from treegen.ir.errors import TreegenError

# Fusing a multiplication with an addition would round otherwise than `Model.predict` does.
_FLAGS = ("-O3", "-ffp-contract=off", "-shared", "-fPIC")
_MOST_LIBRARIES = 32  # kept in the cache


def compiler(purpose: str) -> list[str]:
    """The command in the CC environment variable, or cc."""
    command = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if not shutil.which(command[0]):
        raise TreegenError(f"{purpose} needs a C compiler; install {command[0]} or set CC")
    return command


def load_library(source: str) -> ctypes.CDLL:
    command, machine = _for_this_processor(compiler("`compile()`"))
    key = hashlib.sha256(repr((command, machine, source)).encode()).hexdigest()
    try:
        library = _cache_folder() / f"{key}.so"
        try:
            os.utime(library)  # marks it as recently used
        except FileNotFoundError:
            _build(command, source, library)
            _prune(library.parent)
        return ctypes.CDLL(str(library))
    except OSError as error:
        raise TreegenError(
            f"cannot use the cache of compiled models: {error}; XDG_CACHE_HOME says where it is"
        ) from None


def _for_this_processor(command: list[str]) -> tuple[list[str], str]:
    """The command with its flags, and the macros that it then defines.

    Those name the compiler's version and the processor's instructions, so machines that share a
    home folder never load each other's code.
    """
    for tuning in ["-march=native"], ["-mcpu=native"], []:
        probe = _run([*command, *tuning, "-dM", "-E", "-x", "c", os.devnull])
        if not probe.returncode:
            break
    return [*command, *tuning, *_FLAGS], probe.stdout


def _cache_folder() -> Path:
    """Its files are loaded as code and hold the models, so nobody else may reach them."""
    root = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not root.is_absolute():  # the XDG specification says to ignore a relative path
        root = Path.home() / ".cache"
    folder = root / "treegen"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.lstat()  # a link is refused too, as its own mode is open to all
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o077):
        raise PermissionError(f"{folder} must be a folder of your own, closed to others (mode 700)")
    return folder


def _build(command: list[str], source: str, library: Path) -> None:
    """The library appears whole or not at all, also if another process is building it."""
    with TemporaryDirectory(dir=library.parent) as folder:
        code, built = Path(folder, "model.c"), Path(folder, "model.so")
        code.write_text(source, encoding="utf-8")
        done = _run([*command, str(code), "-o", str(built), "-lm"])
        if done.returncode:
            problem = done.stderr.strip()[:1000] or f"exit status {done.returncode}"
            raise TreegenError(f"{command[0]} could not compile the model: {problem}")
        with built.open("rb+") as file:
            os.fsync(file.fileno())
        built.replace(library)


def _prune(folder: Path) -> None:
    with suppress(OSError):  # another process may be pruning too
        libraries = sorted(folder.glob("*.so"), key=lambda path: path.stat().st_mtime)
        for library in libraries[:-_MOST_LIBRARIES]:
            library.unlink()


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace")
