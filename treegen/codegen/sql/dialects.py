"""The table of dialects. Each states only how it differs from standard SQL.

In the formats, `{}` stands for a column or a literal.
"""

from dataclasses import dataclass
from math import inf, nan
from typing import Literal

from treegen.ir.errors import TreegenError

_ANY = 10**9


@dataclass(frozen=True)
class Dialect:
    title: str
    note: str = ""  # what the header must say about it

    # Names
    quotes: str = '""'
    name_escapes: bool = False  # a backslash in a quoted name is an escape
    name_case: Literal["ignored", "exact", "upper"] = "ignored"  # "upper": unquoted is folded
    name_length: int = _ANY
    name_in_bytes: bool = False
    bad_name: str = ""  # a pattern that no name may contain
    qualify: bool = False  # a column must be written t."name"

    # Literals
    double: str = "{}e0"  # for digits without an exponent
    scientific: str = "{}"
    loose_parser: bool = False  # some decimals are read as a neighbouring double
    string: str = "'{}'"
    unicode_string: str = "'{}'"
    escape: str = ""  # a character by its code inside a string, if backslashes are escapes
    character: str = "CHR({})"  # otherwise the same, outside a string
    concatenation: str = " || "
    hex_string: str = ""  # or else the whole string, by its UTF-8 bytes
    bad_text: str = ""  # a pattern that no category or label may contain
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    date: str = "DATE '{:.10}'"
    timestamp: str = "TIMESTAMP '{}'"

    # How a column is read, whatever its declared type
    as_double: str = "CAST({} AS DOUBLE)"
    cast_numbers: bool = False  # a plain comparison with a double is not enough
    # Any column may hold text, which stands for NaN unless it is a number. CAST on the column
    # reads 'NA' as 0 and '1,200' as 1. CAST on the other side converts only true numbers.
    loose_types: bool = False
    as_text: str = "{}"
    as_yes_no: str = ""  # if the engine loads such words as booleans: {0}, then the two literals
    collation: str = ""  # follows the first literal, if the column cannot carry it
    as_flag: str = "CAST({} AS INTEGER)"
    flags: tuple[tuple[str, ...], ...] = (("0",), ("1",))  # what that gives for false, and true
    as_time: str = "{}"
    is_nan: str = ""  # empty if no column can hold NaN
    not_nan: str = ""  # must not be true of NULL
    nan_compares_as: float = nan  # nan: it is neither above nor below anything

    # Functions and statements
    greatest: str = "GREATEST"
    least: str = "LEAST"
    logarithm: str = "LN"
    create_view: str = "CREATE OR REPLACE VIEW"
    fence: str = ""  # ends a subquery that must not be worked out anew for each use
    subtotal: str = "{}"  # reads a running total without merging two long sums into one
    ending: str = ""  # ends a chain of SELECTs that keeps columns

    # Limits
    nesting: int = 100
    list_items: int = _ANY
    columns: int = _ANY
    arms: int = _ANY  # of one tree, at all depths
    size: int = _ANY  # of the query, in bytes
    # A query over `default_size` bytes needs these settings.
    default_size: int = _ANY
    settings: tuple[str, ...] = ()


DIALECTS = {
    "sqlite": Dialect(
        "SQLite",
        note="In a number column, text such as '' or 'NA' counts as NaN. It is above 9e999.",
        qualify=True,  # an unknown "name" alone would be read as a string
        double="{}",
        loose_parser=True,
        character="char({})",
        date="'{:.10}'",
        timestamp="'{}'",
        loose_types=True,  # .import stores every cell as text, and a gap as ''
        as_text='{} COLLATE "binary"',
        as_flag="{} COLLATE NOCASE",
        flags=(("0", "'0'", "'false'"), ("1", "'1'", "'true'")),
        as_time="datetime({})",
        is_nan="{} > CAST(9e999 AS REAL)",
        not_nan="{} <= CAST(9e999 AS REAL)",
        nan_compares_as=inf,
        greatest="MAX",
        least="MIN",
        create_view="CREATE VIEW",
        fence="LIMIT -1 OFFSET 0",
        nesting=11,
        columns=2000,
    ),
    "duckdb": Dialect(
        "DuckDB",
        as_text='CAST({} AS TEXT) COLLATE "binary"',  # an ENUM takes no collation
        as_yes_no=(
            "IF(typeof({0}) = 'BOOLEAN', [{1}, {2}][1 + {0}::INTEGER], {0}::TEXT) "
            'COLLATE "binary"'
        ),
        is_nan="{} = 'NaN'::DOUBLE",
        not_nan="{} <> 'NaN'::DOUBLE",
        nan_compares_as=inf,
    ),
    "postgres": Dialect(
        "PostgreSQL",
        name_case="exact",
        name_length=63,
        name_in_bytes=True,
        double="{}::float8",
        scientific="{}::float8",
        as_double="{}::float8",
        as_text='{}::text COLLATE "C"',
        as_flag="{}::integer",
        is_nan="{} = 'NaN'::float8",
        not_nan="{} <> 'NaN'::float8",
        nan_compares_as=inf,
        fence="OFFSET 0",
        columns=1664,
        default_size=20_000,
        settings=("SET jit = off",),
    ),
    "mysql": Dialect(
        "MySQL and MariaDB",
        quotes="``",
        name_length=64,
        bad_name=r"[\t-\r ]\Z|[^\x00-\uffff]",
        unicode_string="_utf8mb4'{}'",
        hex_string="_utf8mb4 X'{}'",  # the same with or without NO_BACKSLASH_ESCAPES
        as_text="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
        as_flag="{}",
        fence="LIMIT 9223372036854775807",
        size=16_000_000,
    ),
    "clickhouse": Dialect(
        "ClickHouse",
        name_escapes=True,
        name_case="exact",
        qualify=True,  # an alias would hide the column of the same name
        escape="\\x{:02X}",
        date="toDateTime64('{}', 0, 'UTC')",
        timestamp="toDateTime64('{}', 0, 'UTC')",
        # toFloat64 alone misrounds wide decimals.
        as_double=(
            "if(toTypeName({0}) LIKE '%Decimal%', toFloat64OrNull(toString({0})), toFloat64({0}))"
        ),
        cast_numbers=True,
        as_text="toString({})",
        as_flag="toInt32({})",
        is_nan="isNaN(toFloat64({}))",
        not_nan="NOT isNaN(toFloat64({}))",
        ending="SETTINGS prefer_column_name_to_alias = 1",  # a kept column may be called "score"
        default_size=100_000,
        settings=(
            "SET max_query_size = 1000000000",
            "SET max_parser_backtracks = 1000000000",
            "SET max_ast_elements = 1000000000",
            "SET max_expanded_ast_elements = 1000000000",
        ),
    ),
    "spark": Dialect(
        "Spark 4",
        quotes="``",
        bad_name=r"\$\{",
        escape="\\u{:04X}",
        collation=" COLLATE UTF8_BINARY",  # on the column, it would keep CHAR's padding
        is_nan="isnan({})",
        not_nan="{} <> DOUBLE('NaN')",  # its isnan(NULL) is false
        nan_compares_as=inf,
        subtotal="nanvl({0}, {0})",  # a column that is used twice is not inlined
        default_size=50_000,
        settings=(
            "SET spark.sql.codegen.wholeStage = false",
            "SET spark.sql.codegen.factoryMode = NO_CODEGEN",
            "SET spark.sql.subexpressionElimination.enabled = false",
        ),
    ),
    "sqlserver": Dialect(
        "SQL Server",
        quotes="[]",
        name_length=128,
        string="N'{}'",
        unicode_string="N'{}'",
        character="NCHAR({})",
        concatenation=" + ",
        bad_text=r" \Z",
        booleans=("CAST(0 AS BIT)", "CAST(1 AS BIT)"),
        date="CAST('{:.10}' AS DATE)",
        timestamp="CAST('{}' AS DATETIME2)",
        as_double="CAST({} AS FLOAT)",
        # = ignores spaces at the end, so text with some gets a NUL, which no category has. CHAR's
        # padding gets none: ISNULL gives '' the column's own type, and only CHAR pads that.
        as_text=(
            "(CAST({0} AS NVARCHAR(MAX)) + IIF(DATALENGTH({0}) > DATALENGTH(RTRIM({0})) "
            "AND DATALENGTH(ISNULL(NULLIF({0}, {0}), '')) = 0, NCHAR(0), N'')) "
            "COLLATE Latin1_General_100_BIN2"
        ),
        as_flag="{}",
        logarithm="LOG",
        create_view="CREATE OR ALTER VIEW",
        nesting=7,  # of 10: an ensemble's label takes one, and IIF and NULLIF one each
        columns=4096,
        arms=13_000,  # an expression has up to 65,535 names and constants
    ),
    "bigquery": Dialect(
        "BigQuery",
        quotes="``",
        name_escapes=True,
        name_length=300,
        bad_name=r"""[\x00-\x1f!"$()*,./;?@\[\\\]^`{}~]""",
        double="{}",
        escape="\\x{:02X}",
        date="DATETIME '{:.10}'",
        timestamp="DATETIME '{}'",
        as_double="CAST({} AS FLOAT64)",
        as_text="COLLATE({}, '')",
        as_flag="CAST({} AS INT64)",
        as_time="CAST({} AS DATETIME)",
        is_nan="IS_NAN({})",
        not_nan="NOT IS_NAN({})",
        columns=10_000,
        size=1_024_000,
    ),
    "snowflake": Dialect(
        "Snowflake",
        name_case="upper",
        name_length=255,
        double="'{}'::DOUBLE",  # unquoted digits may pass through NUMBER
        scientific="'{}'::DOUBLE",
        escape="\\x{:02X}",
        timestamp="'{}'::TIMESTAMP_NTZ",
        as_text="COLLATE({}, '')",
        is_nan="{} = 'NaN'::DOUBLE",
        not_nan="{} <> 'NaN'::DOUBLE",
        nan_compares_as=inf,
        list_items=16_384,
    ),
    "trino": Dialect(
        "Trino",
        cast_numbers=True,
        is_nan="is_nan(CAST({} AS DOUBLE))",
        not_nan="NOT is_nan(CAST({} AS DOUBLE))",
        size=1_000_000,
    ),
    "oracle": Dialect(
        "Oracle",
        name_case="upper",
        name_length=128,
        name_in_bytes=True,
        bad_name='"',
        double="({}d)",  # sqlglot, and the tools built on it, accept the suffix only in brackets
        scientific="({}d)",
        bad_text=r"\A\Z",  # the empty string is NULL
        booleans=("0", "1"),
        as_double="CAST({} AS BINARY_DOUBLE)",
        as_text="{} COLLATE BINARY",
        is_nan="{} = BINARY_DOUBLE_NAN",
        not_nan="{} <> BINARY_DOUBLE_NAN",
        nan_compares_as=inf,
        list_items=1000,
        columns=1000,
        arms=32_767,
    ),
}

DEFAULT = "sqlite"
_ALIASES = {
    "sqlite3": "sqlite",
    "postgresql": "postgres",
    "mariadb": "mysql",
    "pyspark": "spark",
    "databricks": "spark",
    "mssql": "sqlserver",
    "tsql": "sqlserver",
}


def dialect_name(name: str) -> str:
    """The key in DIALECTS for a name or one of its aliases."""
    key = _ALIASES.get(name.lower(), name.lower())
    if key not in DIALECTS:
        raise TreegenError(f"unknown --dialect {name!r}; choose from {', '.join(DIALECTS)}")
    return key


def check_limit(dialect: Dialect, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise TreegenError(
            f"the query needs {size:,} {what}; the limit for {dialect.title} is {limit:,}. "
            "Use a smaller model or fewer outputs"
        )
