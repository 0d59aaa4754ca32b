"""Opens a file of hand-written rules."""

from pathlib import Path

from treegen.ir.errors import TreegenError, require
from treegen.ir.trees import Ensemble

MOST_BYTES = 20_000_000


def read_policy(path: Path) -> Ensemble:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise TreegenError(f"it is larger than the limit of {MOST_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TreegenError(f"cannot read it: {error.strerror}") from error
    except UnicodeError as error:
        raise TreegenError("it is not UTF-8 text; save it again as UTF-8") from error
    try:
        # Each parser is slow to import, and sqlglot is an extra.
        if path.suffix.lower() == ".sql":
            require("sqlglot", "sql")
            from treegen.importers.policy.sql_case import read_case

            return read_case(text)
        from treegen.importers.policy.rules_file import read_rules

        return read_rules(text)
    except RecursionError:
        raise TreegenError("its conditions are nested too deeply") from None
