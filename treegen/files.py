"""Writing files so that a failure leaves the earlier ones as they were."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import copymode
from typing import TypeAlias

from treegen.ir.errors import TreegenError

Inputs: TypeAlias = Iterable[str | os.PathLike[str] | None]


def check_outputs(outputs: Iterable[Path | None], inputs: Inputs = ()) -> None:
    """Refuse, before any long work, an output that cannot or must not be written."""
    read = (Path("/dev/stdin" if name == "-" else name) for name in inputs if name)
    taken = {_identity(path): f"it is the input {path}" for path in read}
    for path in filter(None, outputs):
        with _writing(path):
            if _is_stream(path):
                continue
            if problem := taken.get(_identity(path)) or _obstacle(_real(path)):
                raise TreegenError(f"cannot write {path}: {problem}")
            taken[_identity(path)] = f"it is also the output {path}"


def write_files(texts: Mapping[Path, str | Iterable[str] | Iterable[bytes]]) -> None:
    """Write each text, whole or in pieces, as UTF-8. Pieces of bytes are written as they are.

    No file is replaced until all are written. A symbolic link is followed, and a file that
    exists keeps its mode.
    """
    check_outputs(texts)
    drafts: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            with _writing(path):
                if not _is_stream(path):
                    drafts[path] = _real(path).with_name(f".treegen-{os.urandom(8).hex()}.tmp")
                place, mode = (drafts[path], "xb") if path in drafts else (path, "ab")
                with open(place, mode) as file:
                    if path in drafts and path.exists():
                        copymode(path, place)  # first, so that private text is never exposed
                    for piece in [text] if isinstance(text, str) else text:
                        file.write(piece.encode() if isinstance(piece, str) else piece)
        for path, draft in drafts.items():
            with _writing(path):
                draft.replace(_real(path))
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Name the output in an error, not its draft."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TreegenError(f"cannot write {path}: {error.strerror}") from error


def _obstacle(real: Path) -> str | None:
    if real.is_dir():
        return "it is a folder"
    if real.is_symlink():
        return "its symbolic links form a loop"
    if not real.parent.is_dir():
        return f"there is no folder {real.parent}"
    if not all(os.access(part, os.W_OK) for part in (real.parent, real) if part.exists()):
        return "permission denied"
    return None


def _is_stream(path: Path) -> bool:
    """Whether it is a device, a pipe or an open descriptor: written to, never replaced."""
    # A descriptor that the shell redirected looks like a plain file, so it is known by name.
    if path.parent.as_posix() in ("/dev", "/dev/fd", "/proc/self/fd"):
        return path.exists() and not path.is_dir()
    return path.exists() and not (path.is_file() or path.is_dir())


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop before Python 3.13


def _identity(path: Path) -> tuple[int, int] | Path:
    """The same for every name and link of one file."""
    try:
        status = path.stat()
    except OSError:
        return _real(path)
    return status.st_dev, status.st_ino
