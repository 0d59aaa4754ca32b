"""Numbers and dates as people write them, and how a column settles what 1,250 or 01/02/03 means.

In training, the user's option settles it, or else the column's own cells. With a model, the
option or the model's `Spelling` does: other cells can confirm that reading or stop the run, but
never change it, so that a row's answer depends on that row alone.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from treegen.ir.cells import CellError, parse_number
from treegen.ir.features import Spelling
from treegen.tables.dates import DATE_ORDERS, check_century, parse_date
from treegen.tables.options import ReadOptions

Values: TypeAlias = list[float | None]  # None where a text cannot be read

CURRENCY = "$€£¥￥₹"
_SYMBOL = re.compile(f"[{CURRENCY}%]")
_COMMA_GROUPED_MONEY = re.compile(r".*[$£¥￥₹].*,.*")
_SPACES = " \xa0\u202f\u2009'’"
_TO_ASCII = str.maketrans("０１２３４５６７８９．－＋\u2212", "0123456789.-+-")
_GROUPED = {
    mark: re.compile(
        rf"[+-]?[1-9]\d{{0,2}}(?P<group>[{other}{_SPACES}])(\d{{2,3}}(?P=group))*\d{{3}}([{mark}]\d*)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_YEAR_MAY_LEAD = re.compile(r"\d\d-\d\d-\d\d\b")  # unlike 15/01/24 and 15-Jan-24


def spelled_number(text: str, decimal: str) -> float | None:
    """The value of such as 1,234.5, ($12) or 12% (which is 0.12), with this decimal mark."""
    text = text if text.isascii() else text.translate(_TO_ASCII)
    if text.isdigit():  # the commonest case needs none of what follows
        return parse_number(text)
    if symbol := _SYMBOL.search(text):
        text = text.replace(symbol[0], "", 1).replace("- ", "-").strip()
    if text.endswith((")", "-")) and (symbol or "." in text or "," in text):  # as in accounts
        text = "-" + (text[1:-1] if text[0] + text[-1] == "()" else text.removesuffix("-"))
    if grouped := _GROUPED[decimal].fullmatch(text):
        text = text.replace(grouped["group"], "")
    if decimal == ",":
        if "." in text:
            return None
        text = text.replace(",", ".")
    return parse_number(text + "e-2" if symbol and symbol[0] == "%" else text)


class Notation:
    """Reads one column's texts, in one piece or in chunks."""

    def __init__(
        self, model: Spelling | None, options: ReadOptions, semicolons: bool = False
    ) -> None:
        """`model` is None in training. `semicolons` often go with decimal commas."""
        self.found = Spelling(first_year=options.get("first_year"))  # for training to record
        self._model, self.learning = model or Spelling(), model is None
        self._options, self._semicolons = options, semicolons
        self._ruled_out: set[str] = set()
        self.given_decimal = options.get("decimal")
        self.decimal = self.given_decimal or ("," if self._model.decimal_comma else ".")  # presumed

    @property
    def doubts_points(self) -> bool:
        """Whether 1.250 may be other than 1.25, by the cells so far."""
        return self.decimal != "." or not ("," in self._ruled_out or self._is_trusted("1.250"))

    def numbers(self, texts: Sequence[str]) -> Values:
        joined = "".join(texts)
        marks = [mark for mark in ".," if mark in joined]
        has_symbol = _SYMBOL.search(joined)
        is_plain = marks == ["."] and not has_symbol and not self.doubts_points
        choices = ".," if marks and not (is_plain or self.given_decimal) else self.decimal
        readings = {mark: [spelled_number(text, mark) for text in texts] for mark in choices}
        decimal = self._settle("decimal", texts, readings, self.decimal, self._is_trusted)
        numbers = readings[decimal]
        if has_symbol:
            _check_one_unit(texts, numbers)
        if self.learning:
            doubted = "".join(m for m in marks if m != "." or decimal == "," or self._semicolons)
            self.found = replace(
                self.found,
                decimal_comma=decimal == ",",
                settled_marks=".," if self.given_decimal else doubted,
                tidied=any(parse_number(t) != x for t, x in zip(texts, numbers, strict=True)),
            )
        return numbers

    def dates(self, texts: Sequence[str]) -> Values:
        given = self._options.get("date_order")
        presumed = given or self._model.date_order
        first_year = self._options.get("first_year") or self._model.first_year
        unsure = [place for place, text in enumerate(texts) if text and not text[:4].isdigit()]
        year_first = presumed == "ymd" or any(_YEAR_MAY_LEAD.match(texts[i]) for i in unsure)
        first, *others = [given] if given else DATE_ORDERS if year_first else DATE_ORDERS[:2]
        read = partial(parse_date, first_year=first_year)
        readings: dict[str, Values] = {first: [read(text, first) for text in texts]}
        for other in others:
            readings[other] = readings[first].copy()
            for place in unsure:
                readings[other][place] = read(texts[place], other)
        order = self._settle("date_order", texts, readings, presumed, lambda text: True)
        if not first_year:
            for place in unsure:
                check_century(place, texts[place], order, readings[order][place])
        if given or self._ruled_out.issuperset(readings.keys() - {order}):
            self.found = replace(self.found, date_order=order)
        return readings[order]

    def _is_trusted(self, text: str) -> bool:
        """Whether the presumed mark may decide this number with no other cell to confirm it."""
        mark = "." if "." in text else ","
        if self.given_decimal or mark in self._model.settled_marks:
            return True
        if self.decimal == ",":
            return False
        is_plain = parse_number(text.removesuffix("%")) is not None and not self._semicolons
        return is_plain or bool(_COMMA_GROUPED_MONEY.fullmatch(text))

    def _settle(
        self,
        option: str,
        texts: Sequence[str],
        readings: dict[str, Values],
        presumed: str | None,
        is_trusted: Callable[[str], bool],
    ) -> str:
        """The one of `readings` to take. An error if some text is left with two values."""
        allowed = [key for key in readings if key not in self._ruled_out] or list(readings)
        unread = {key: readings[key].count(None) for key in allowed}
        best = [key for key in unread if unread[key] == min(unread.values())]
        choice = presumed if presumed in best else best[0]
        self._ruled_out.update(readings.keys() - best)
        for rival in best if self.learning else readings:
            pairs = zip(readings[choice], readings[rival], strict=True)
            for place, (value, other) in enumerate(() if rival == choice else pairs):
                if value == other or value is None or other is None:
                    continue
                if choice != presumed or (len(best) > 1 and not is_trusted(texts[place])):
                    what = f"{value} or {other}" if option == "decimal" else "more than one date"
                    ways = f'`{option}="{choice}"` or `{option}="{rival}"`'
                    raise CellError(place, f"could be {what}; say which with {ways}")
                self._ruled_out.add(rival)  # later chunks must agree with this one
        return choice


def _check_one_unit(texts: Sequence[str], numbers: Values) -> None:
    """One currency throughout is only formatting. Two are not, nor is 12% beside 15."""
    units: dict[str, int] = {}
    for place, (text, number) in enumerate(zip(texts, numbers, strict=True)):
        if number:
            units.setdefault(symbol[0] if (symbol := _SYMBOL.search(text)) else "", place)
    places = [place for unit, place in units.items() if unit or "%" in units]
    if len(places) > 1:
        raise CellError(places[1], f"is not in the unit of {texts[places[0]]!r}; correct one")
