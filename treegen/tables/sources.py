"""Opens a path or standard input as Parquet, or as delimited text that can be read twice."""

import codecs
import gzip
import re
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from treegen.ir.errors import TreegenError
from treegen.ir.limits import FIRST_YEARS
from treegen.tables import arff, parquet
from treegen.tables.columns import listing
from treegen.tables.dates import DATE_ORDERS
from treegen.tables.options import ReadOptions
from treegen.tables.workbook import write_sheet

_TAB_NAMES = ("tab", "\\t")
_CHOICES = {"decimal": (".", ","), "date_order": DATE_ORDERS}
# By first bytes: formats that are not read, and the pandas function that reads each.
_OTHER_FORMATS = {
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": ("a Stata file", "read_stata"),
    rb"\$FL[23]": ("an SPSS file", "read_spss"),
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": ("a SAS file", "read_sas"),
    rb"\xd0\xcf\x11\xe0": ("an old (.xls) or password-protected workbook", "read_excel"),
    rb"ARROW1\x00|FEA1\x00": ("a Feather file", "read_feather"),
    rb"SQLite format 3\x00": ("an SQLite database", "read_sql"),
    rb"(?s).{8}DUCK.\x00": ("a DuckDB database", "read_sql"),
    rb"\x00\x01\x00\x00Standard (Jet|ACE)": ("an Access database", "read_sql"),
}
_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_ARFF = re.compile(rb"(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation\s", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    path: Path
    separator: str | None = None
    encoding: str = "utf-8"
    parquet: bool = False
    pointed: frozenset[int] = frozenset()  # columns whose decimal mark is known to be a point
    header_line: int | None = None  # if the format says
    nominal: tuple[str, ...] = ()  # columns that the format declares to be categories

    def open(self) -> TextIO:
        """The text, with every kind of line end as a line feed."""
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        return self.path.open(encoding="utf-8-sig" if is_utf8 else self.encoding)


@contextmanager
def open_source(path: str | PathLike[str], options: ReadOptions) -> Iterator[Source]:
    """Every failure to read the source, inside the block too, is reported with its name."""
    _check(options)
    if is_url(str(path)):  # it is not repeated, as it may hold a password
        raise TreegenError("this takes a file, not a URL")
    label = "standard input" if path == "-" else str(path)
    try:
        with TemporaryDirectory(prefix="treegen-") as scratch:
            local = _as_file(path, Path(scratch, "input"))
            yield _by_format(local, Path(scratch, "csv"), options)
    except UnicodeError:
        encoding = options.get("encoding") or "utf-8"
        raise TreegenError(
            f"{label} is not {encoding} text, or holds NUL bytes; name its encoding with "
            "`encoding=` (such as cp1252, gbk or utf-16)"
        ) from None
    except TreegenError as error:
        raise TreegenError(f"{label}: {error}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise TreegenError(
            f"cannot read {label}: {getattr(error, 'strerror', 0) or error}"
        ) from None


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def _check(options: ReadOptions) -> None:
    if unknown := set(options) - set(ReadOptions.__annotations__):
        known = listing(ReadOptions.__annotations__)
        raise TreegenError(f"there is no option {listing(sorted(unknown))}; there are {known}")
    for name, choices in _CHOICES.items():
        if options.get(name) not in (None, *choices):
            raise TreegenError(f"`{name}=` must be one of {listing(choices)}")
    if (year := options.get("first_year")) is not None and year not in FIRST_YEARS:
        raise TreegenError(f"`first_year=` must be a year, not {year!r}")
    for name in ("header_line", "last_line"):
        if (line := options.get(name)) is not None and not (isinstance(line, int) and line > 0):
            raise TreegenError(f"`{name}=` must be a line number from 1, not {line!r}")
    separator = options.get("separator") or ","
    if separator not in _TAB_NAMES and (len(separator.encode()) > 1 or separator in '"\r\n'):
        raise TreegenError(f"`separator=` must be one ASCII character or 'tab', not {separator!r}")
    try:
        "".encode(options.get("encoding") or "utf-8")
    except LookupError:
        raise TreegenError(f"the encoding {options['encoding']!r} is not known") from None


def _as_file(name: str | PathLike[str], copy: Path) -> Path:
    """Standard input, a pipe or a gzipped file is copied, since it must be read twice."""
    path = Path(name).expanduser()
    is_packed = path.suffix.lower() == ".gz"
    if name != "-" and path.is_file() and not is_packed:
        return path
    opener = gzip.open if is_packed else open
    stream = nullcontext(sys.stdin.buffer) if name == "-" else opener(path, "rb")
    with stream as original, copy.open("wb") as file:
        shutil.copyfileobj(original, file)
    return copy


def _by_format(path: Path, copy: Path, options: ReadOptions) -> Source:
    """A workbook or an ARFF file is written to `copy` as CSV."""
    with path.open("rb") as file:
        signature = file.read(1 << 16)
        if signature.startswith(b"PK\x03\x04"):
            return Source(copy, ",", pointed=write_sheet(file, copy, options))
    for start, (name, reader) in _OTHER_FORMATS.items():
        if re.match(start, signature):
            raise TreegenError(
                f"this is {name}; save the table as CSV, xlsx or Parquet, or load it with "
                f"pandas.{reader}"
            )
    if signature.startswith(parquet.SIGNATURE):
        if given := [name for name, value in options.items() if value]:
            raise TreegenError(f"`{given[0]}=` does not apply to Parquet, which is read as stored")
        return Source(path, parquet=True)
    if options.get("sheet") is not None:
        raise TreegenError("`sheet=` applies only to a workbook")
    separator = options.get("separator")
    separator = "\t" if separator in _TAB_NAMES else separator
    source = Source(path, separator, options.get("encoding") or "utf-8")
    if _ARFF.match(signature):
        with source.open() as text, copy.open("w", encoding="utf-8", newline="") as output:
            line, nominal = arff.write_csv(text, output)
        return Source(copy, ",", header_line=line, nominal=tuple(nominal))
    return source
