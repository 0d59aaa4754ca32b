"""What can differ between SQL engines. dialects.py has the table of them."""

from dataclasses import dataclass
from math import nan
from typing import Literal

from treegen.ir.errors import TreegenError

UNLIMITED = 10**9


@dataclass(frozen=True)
class Dialect:
    """In the formats, `{0}` stands for a column, an expression or a literal."""

    title: str
    notes: tuple[str, ...] = ()  # what the header must say about it
    reading_note: str = ""  # explains any odd-looking idioms in the first step

    # Names
    quotes: str = '""'
    name_escapes: bool = False  # a backslash in a quoted name is an escape
    name_case: Literal["ignored", "exact", "upper"] = "ignored"  # "upper": unquoted is folded
    name_length: int = UNLIMITED
    name_in_bytes: bool = False
    bad_name: str = ""  # a pattern that no name may contain
    trims_aliases: bool = False  # it drops spaces and control characters from their start
    qualify: bool = False  # a column must be written t."name"

    # Literals
    double: str = "{0}e0"  # for digits without an exponent
    scientific: str = "{0}"
    ready_double: str = ""  # for ensembles, if the planner would convert each `double` on every run
    short_decimals: bool = True  # up to 15 digits, compared with a double, are rounded correctly
    loose_parser: bool = False  # some decimals are read as a neighbouring double
    subnormals: bool = True  # False if a number below 2.2e-308 is read as 0
    string: str = "'{0}'"
    unicode_string: str = "'{0}'"
    escape: str = ""  # a character by its code inside a string, if backslashes are escapes
    character: str = "CHR({0})"  # otherwise the same, outside a string
    concatenation: str = " || "  # empty if there is only CONCAT
    hex_string: str = ""  # or else the whole string, by its UTF-8 bytes
    bad_text: str = ""  # a pattern that no category or label may contain
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    date: str = "DATE '{0:.10}'"
    timestamp: str = "TIMESTAMP '{0}'"

    # Casts, which must pass the type checker whatever the column's type is
    as_double: str = "CAST({0} AS DOUBLE)"
    as_integer: str = "CAST({0} AS BIGINT)"
    as_timestamp: str = "CAST({0} AS TIMESTAMP)"
    as_utc: str = ""  # if `as_timestamp` does not give a value with a zone in UTC
    as_text: str = "CAST({0} AS VARCHAR)"
    text_as_double: str = ""  # of a column, if `as_double` of its text will not do
    # Text without CHAR's padding, if `as_text` keeps it. {1} lists the texts that are looked for.
    unpadded: str = ""
    exact: str = "{0}"  # text that is compared byte for byte, whatever its collation

    # Tests of what a column holds
    is_text: str = ""
    is_plain_text: str = ""  # if it is shorter to leave out enums
    is_typed: str = ""  # if there is a better way to say NOT `is_text`
    is_boolean: str = ""  # a quick test that `boolean_value` gives 0 or 1
    boolean_value: str = "CAST({0} AS INTEGER)"
    integer_booleans: bool = False  # a loader stores false and true as 0 and 1
    casts_booleans: bool = True  # False if only text leads from a boolean to a double
    casts_any_text: bool = False  # text that is no number is cast to 0 or NULL, with no error
    guesses_dates: bool = False  # text in a date column is compared with no error
    matches: str = "REGEXP_LIKE({0}, {1})"  # text, and a regular expression
    # In place of a regular expression. {0} is the column, {1} its trimmed text, {2} its value.
    is_number_text: str = ""
    is_date_text: str = ""
    is_time_text: str = ""
    is_nan: str = ""  # of a double; empty if none can be NaN
    not_nan: str = ""  # must not be true of NULL
    nan_compares_as: float = nan  # nan: it is neither above nor below anything

    # Functions and statements
    # Raises an error that shows the message {0}. It reads the text {1}, so that it is not
    # evaluated, and raised, while the query is planned.
    error: str = "CAST({0} || {1} AS INTEGER)"
    error_has_type: bool = True  # so it needs a cast to stand in a CASE
    lower: str = "LOWER({0})"  # to compare with words such as 'null'
    trim_spaces: str = "TRIM({0})"  # and no other white space
    trim: str = "TRIM({0}, {1})"  # any of the characters {1}
    substring: str = "SUBSTR"
    greatest: str = "GREATEST"
    least: str = "LEAST"
    logarithm: str = "LN"
    create_view: str = "CREATE OR REPLACE VIEW"

    # How a query in several steps is kept fast
    fence: str = ""  # ends a step whose columns would otherwise be worked out again at each use
    keyed_fence: str = ""  # one that lets a filter through to the table; {0} is a NULL per column
    per_row: Literal["", "lateral", "scalar"] = ""  # how steps can be a subquery on each row
    subtotal: str = "{0}"  # reads a running total without merging two long sums into one
    term: str = "{0}"  # reads a tree's column without merging its CASE into the sum
    prefer_columns: str = ""  # ends a query in which an alias would hide a column

    # Limits
    nesting: int = 100  # of CASE
    subqueries: int = 0  # if WITH cannot stand in a subquery: how deep steps may nest in its place
    list_items: int = UNLIMITED
    columns: int = UNLIMITED
    view_columns: int = UNLIMITED
    tests: int = UNLIMITED  # in one expression, at all depths
    operands: int = UNLIMITED  # names and constants in one SELECT
    size: int = UNLIMITED  # of the query, in bytes
    view_size: int = UNLIMITED
    default_size: int = UNLIMITED  # a larger query needs the `settings`
    settings: tuple[str, ...] = ()

    def check_limit(self, size: int, limit: int, what: str) -> None:
        if size > limit:
            raise TreegenError(
                f"the query needs {size:,} {what}; the limit for {self.title} is {limit:,}. "
                "Use a smaller model or fewer outputs"
            )
