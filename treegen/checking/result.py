"""What a verification found, and its report."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from treegen.rendering import render


class Difference(NamedTuple):
    """The first thing that was wrong for one row."""

    row: dict[str, Any]  # the columns that the model uses
    data_row: int | None  # its position in the user's data; None for a probe
    what: str  # "rule ids", "predictions" or "probabilities"
    expected: Any
    got: Any


@dataclass(frozen=True)
class Check:
    """One run of the code, or of the source model, against the rules; or one look at a table."""

    subject: str  # what was run
    rows: int
    compared: tuple[str, ...] = ()  # those of Difference.what that it offered
    wrong_rows: int = 0
    differences: tuple[Difference, ...] = ()  # the first few
    failure: str | None = None  # why it did not run
    faults: tuple[str, ...] = ()  # what is wrong with a table or a view
    refused_rows: int = 0  # that a source model would not take
    row_name: str = "probe"  # what the report calls a row that is not from the user's data

    @property
    def ok(self) -> bool:
        return not self.wrong_rows and self.failure is None and not self.faults


@dataclass(frozen=True, repr=False)
class Verification:
    """The result of `verify`. It is true if all agreed, and prints as a report."""

    checks: tuple[Check, ...]
    rows: int  # probes, and the user's
    data_rows: int
    rules: int
    rules_reachable: int
    rules_covered: int
    labels_only: bool  # an ensemble's code showed nothing but labels
    notes: tuple[str, ...] = ()  # on what was not checked, or why rows differ

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)

    @property
    def differences(self) -> tuple[Difference, ...]:
        """The first differing rows of each check."""
        return tuple(difference for check in self.checks for difference in check.differences)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return render(
            "verification.txt.jinja", result=self, show=_show, printable=printable
        ).rstrip()


def printable(text: str) -> str:
    """With escapes for whatever could act on a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _show(value: object) -> str:
    text = str(value) if hasattr(value, "isoformat") else repr(value)
    text = printable(text[:301])
    return text if len(text) <= 300 else f"{text[:300]}..."
