"""The table of dialects. Each states only how it differs from the defaults in dialect.py."""

from math import inf

from treegen.codegen.sql.dialect import Dialect
from treegen.ir.errors import TreegenError

_NEVER_RUN = "This dialect is written from the engine's manual, and has never been run on it."

DIALECTS = {
    # Any cell may hold text, and the shell's .import stores nothing else.
    "sqlite": Dialect(
        "SQLite",
        reading_note="+x < '' is true of a number, and json_extract is there to raise the error.",
        qualify=True,  # an unknown "name" alone would be read as a string
        double="{0}",
        short_decimals=False,
        loose_parser=True,
        character="char({0})",
        date="'{0:.10}'",
        timestamp="'{0}'",
        as_double="CAST({0} AS REAL)",
        as_timestamp="datetime({0})",
        as_text="CAST({0} AS TEXT)",
        text_as_double="CAST({0} AS REAL)",
        exact="{0} COLLATE BINARY",
        is_text="typeof({0}) = 'text'",
        is_typed="+{0} < ''",  # numbers sort before all text; this is much quicker than typeof
        is_boolean="+{0} IN (0, 1)",
        boolean_value="{0}",
        integer_booleans=True,
        casts_any_text=True,
        guesses_dates=True,
        is_number_text="{0} = CAST({0} AS NUMERIC)",  # the comparison converts only true numbers
        is_date_text="{1} LIKE '____-__-__%'",
        is_time_text="{1} LIKE '%:%' AND {1} NOT GLOB '*[^0-9:.]*' AND time({2}) < '24'",
        error="json_extract('0', {0} || {1})",  # RAISE is only for triggers
        error_has_type=False,
        greatest="MAX",
        least="MIN",
        create_view="CREATE VIEW",
        fence="LIMIT -1 OFFSET 0",
        # Rule 17 of sqlite.org/optoverview.html: a union is flattened only if each part has a FROM.
        keyed_fence="UNION ALL SELECT {0} WHERE 0",
        per_row="scalar",
        nesting=11,
        columns=2000,
    ),
    "duckdb": Dialect(
        "DuckDB",
        as_utc=(
            "IF(typeof({0}) = 'TIMESTAMP WITH TIME ZONE', "
            "make_timestamp(epoch_us(CAST({0} AS TIMESTAMPTZ))), CAST({0} AS TIMESTAMP))"
        ),
        exact='{0} COLLATE "binary"',
        is_text="LEFT(typeof({0}), 4) IN ('VARC', 'ENUM')",
        is_plain_text="typeof({0}) = 'VARCHAR'",
        is_boolean="typeof({0}) = 'BOOLEAN'",
        matches="regexp_matches({0}, {1})",
        is_nan="isnan({0})",
        not_nan="NOT isnan({0})",
        nan_compares_as=inf,
        error="error({0} || {1})",
        error_has_type=False,
        trim_spaces="TRIM({0}, ' ')",
    ),
    "postgres": Dialect(
        "PostgreSQL",
        name_case="exact",
        name_length=63,
        name_in_bytes=True,
        double="{0}::float8",
        scientific="{0}::float8",
        ready_double="'{0}'::float8",
        as_double="{0}::float8",
        as_timestamp="{0}::timestamp",
        as_utc=(
            "CASE WHEN pg_typeof({0}) = 'timestamptz'::regtype "
            "THEN {0}::timestamptz AT TIME ZONE 'UTC' ELSE {0}::timestamp END"
        ),
        as_text="{0}::text",
        exact='{0} COLLATE "C"',
        # An enum is text too, and its type may have any name. sqlglot cannot parse regtype[].
        is_text=(
            "pg_typeof({0}) <> ALL('{{float8,int4,int8,numeric,float4,int2,bool,"
            "date,timestamp,timestamptz,time}}'::_regtype)"
        ),
        is_plain_text="pg_typeof({0}) = ANY('{{text,varchar}}'::_regtype)",
        is_boolean="pg_typeof({0}) = 'bool'::regtype",
        matches="{0} ~ {1}",
        is_nan="{0} = 'NaN'",
        not_nan="{0} <> 'NaN'",
        nan_compares_as=inf,
        fence="OFFSET 0",
        per_row="lateral",
        columns=1664,
        view_columns=1600,
        default_size=20_000,
        settings=("SET jit = off",),
    ),
    "mysql": Dialect(
        "MySQL and MariaDB",
        reading_note="COERCIBILITY tells text from the rest, and EXP is there to raise the error.",
        trims_aliases=True,
        quotes="``",
        name_length=64,
        bad_name=r"[\t-\r ]\Z|[^\x00-\uffff]",
        unicode_string="_utf8mb4'{0}'",
        concatenation="",
        hex_string="_utf8mb4 X'{0}'",  # the same with or without NO_BACKSLASH_ESCAPES
        as_integer="CAST({0} AS SIGNED)",
        as_timestamp="CAST({0} AS DATETIME(6))",
        as_text="CONVERT({0} USING utf8mb4)",
        exact="CAST({0} AS BINARY)",
        is_text="COERCIBILITY({0}) < 5",  # ENUM too, whose cast to a number gives its index
        is_typed="COERCIBILITY({0}) >= 5 OR CHARSET({0}) = 'binary'",  # the slower test finds BIT
        is_boolean="CHARSET({0}) = 'binary' AND {0} IN (0, 1)",
        boolean_value="{0} = 1",
        integer_booleans=True,
        casts_any_text=True,
        guesses_dates=True,
        matches="{0} REGEXP {1}",
        error="EXP(999 + LENGTH(CONCAT({0}, {1})))",  # an overflow quotes its expression
        lower="CAST(LOWER({0}) AS BINARY)",  # the usual collation ignores control characters
        trim="REGEXP_REPLACE({0}, CONCAT('^[', {1}, ']+|[', {1}, ']+$'), '')",
        fence="HAVING TRUE",  # unlike LIMIT, it lets a filter through to the table
        size=16_000_000,
    ),
    "clickhouse": Dialect(
        "ClickHouse",
        name_escapes=True,
        name_case="exact",
        qualify=True,  # an alias would hide the column of the same name
        escape="\\x{0:02X}",
        date="toDateTime64('{0}', 0, 'UTC')",
        timestamp="toDateTime64('{0}', 0, 'UTC')",
        # toFloat64 alone misrounds wide decimals.
        as_double=(
            "if(toTypeName({0}) LIKE '%Decimal%', toFloat64OrNull(toString({0})), toFloat64({0}))"
        ),
        as_integer="toInt64({0})",
        as_timestamp="toDateTime64({0}, 6, 'UTC')",
        as_text="toString({0})",
        text_as_double="toFloat64OrNull(toString({0}))",
        is_text="match(toTypeName({0}), 'String|Enum')",
        casts_any_text=True,
        matches="match({0}, {1})",
        is_number_text="{2} IS NOT NULL",
        is_nan="isNaN({0})",
        not_nan="NOT isNaN({0})",
        error="throwIf(length({1}) >= 0, {0})",
        trim="trimBoth({0}, {1})",
        prefer_columns="SETTINGS prefer_column_name_to_alias = 1",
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
        escape="\\u{0:04X}",
        timestamp="TIMESTAMP_NTZ '{0}'",  # a plain TIMESTAMP is in the session's zone
        as_timestamp="CAST({0} AS TIMESTAMP_NTZ)",
        as_utc=(
            "IF(typeof({0}) = 'timestamp', timestampadd(MICROSECOND, "
            "unix_micros(CAST({0} AS TIMESTAMP)), TIMESTAMP_NTZ '1970-01-01 00:00:00'), "
            "CAST({0} AS TIMESTAMP_NTZ))"
        ),
        as_text="CAST({0} AS STRING)",
        # Only a comparison of the bare column with literals ignores CHAR's padding.
        unpadded=("IF(typeof({0}) = 'string' AND {0} IN ({1}), RTRIM({0}), CAST({0} AS STRING))"),
        exact="{0} COLLATE UTF8_BINARY",
        is_text="typeof({0}) RLIKE 'string|char'",
        is_boolean="typeof({0}) = 'boolean'",
        is_nan="isnan({0})",
        not_nan="{0} <> DOUBLE('NaN')",  # its isnan(NULL) is false
        nan_compares_as=inf,
        error="raise_error({0} || {1})",
        error_has_type=False,
        trim="btrim({0}, {1})",
        subtotal="nanvl({0}, {0})",  # a column that is used twice is not inlined
        default_size=50_000,
        settings=(
            "SET spark.sql.codegen.wholeStage = false",
            "SET spark.sql.codegen.factoryMode = NO_CODEGEN",
            "SET spark.sql.subexpressionElimination.enabled = false",
        ),
    ),
    # ISNULL(NULLIF(x, x), text) gives the text in the column's own type, which shows that type.
    "sqlserver": Dialect(
        "SQL Server",
        notes=(_NEVER_RUN,),
        quotes="[]",
        name_length=128,
        short_decimals=False,
        subnormals=False,
        string="N'{0}'",
        unicode_string="N'{0}'",
        character="NCHAR({0})",
        concatenation=" + ",
        bad_text=r" \Z",
        booleans=("CAST(0 AS BIT)", "CAST(1 AS BIT)"),
        date="CAST('{0:.10}' AS DATE)",
        timestamp="CAST('{0}' AS DATETIME2)",
        as_double="CAST({0} AS FLOAT)",
        as_timestamp="CAST({0} AS DATETIME2)",
        as_text="CAST({0} AS NVARCHAR(MAX))",
        text_as_double="CAST({0} AS FLOAT)",  # a float's text has only six digits
        # = ignores spaces at the end, so text with some gets a NUL, which no category has. CHAR's
        # padding gets none.
        unpadded=(
            "(CAST({0} AS NVARCHAR(MAX)) + IIF(DATALENGTH({0}) > DATALENGTH(RTRIM({0})) "
            "AND DATALENGTH(ISNULL(NULLIF({0}, {0}), '')) = 0, NCHAR(0), N''))"
        ),
        exact="{0} COLLATE Latin1_General_100_BIN2",
        is_text="CONCAT(ISNULL(NULLIF({0}, {0}), ' 0'), '') LIKE ' %'",
        integer_booleans=True,
        casts_any_text=True,  # '' is cast to 0
        guesses_dates=True,
        is_number_text="{1} <> '' AND TRY_CAST({1} AS FLOAT) IS NOT NULL",
        # DATE and DATETIME2 are written as ISO text. DATETIME is written as Jan 31 2024 12:00AM.
        is_date_text=(
            "({1} LIKE '____-__-__%' AND {1} NOT LIKE '%:%[-+]%' "
            "OR {1} LIKE '[A-Z]__ __ ____ %M' OR {1} LIKE '____-__-__ % +00:00')"
        ),
        is_time_text=(
            "{1} LIKE '%:__%' AND {1} NOT LIKE '%[^0-9:.]%' AND TRY_CAST({2} AS TIME) IS NOT NULL"
        ),
        error="CAST({0} + {1} AS INT)",
        trim="TRIM({1} FROM {0})",
        substring="SUBSTRING",
        logarithm="LOG",
        create_view="CREATE OR ALTER VIEW",
        nesting=9,  # of 10: an ensemble's label takes one
        subqueries=30,  # of 32
        columns=4096,
        view_columns=1024,
        operands=65_535,
    ),
    "bigquery": Dialect(
        "BigQuery",
        notes=("This dialect has been run on GoogleSQL's reference evaluator, never on BigQuery.",),
        quotes="``",
        name_escapes=True,
        name_length=300,
        bad_name=r"""[\x00-\x1f!"$()*,./;?@\[\\\]^`{}~]""",
        qualify=True,  # a column with its table's name would mean the whole row
        double="{0}",
        escape="\\x{0:02X}",
        date="DATETIME '{0:.10}'",
        timestamp="DATETIME '{0}'",
        as_double="CAST({0} AS FLOAT64)",
        as_integer="CAST({0} AS INT64)",
        as_timestamp="CAST({0} AS DATETIME)",
        as_text="CAST({0} AS STRING)",
        exact="CAST(CAST({0} AS BYTES) AS STRING)",  # bytes have no collation
        is_text="TYPEOF({0}) = 'STRING'",
        casts_booleans=False,
        guesses_dates=True,  # the literals need a cast to DATETIME, and that accepts text
        matches="REGEXP_CONTAINS({0}, {1})",
        is_nan="IS_NAN({0})",
        not_nan="NOT IS_NAN({0})",
        error="ERROR({0} || {1})",
        trim_spaces="TRIM({0}, ' ')",
        columns=10_000,
        size=1_024_000,
        view_size=256_000,
    ),
    "snowflake": Dialect(
        "Snowflake",
        notes=(_NEVER_RUN,),
        name_case="upper",
        name_length=255,
        double="'{0}'::DOUBLE",  # unquoted digits may pass through NUMBER
        scientific="'{0}'::DOUBLE",
        short_decimals=False,
        escape="\\x{0:02X}",
        timestamp="'{0}'::TIMESTAMP_NTZ",
        as_timestamp="CAST({0} AS TIMESTAMP_NTZ)",
        exact="COLLATE({0}, '')",
        is_text="IS_VARCHAR(TO_VARIANT({0}))",
        guesses_dates=True,
        is_nan="{0} = 'NaN'::DOUBLE",
        not_nan="{0} <> 'NaN'::DOUBLE",
        nan_compares_as=inf,
        list_items=16_384,
        view_size=95_000,
    ),
    # Each expression is compiled to one JVM method, which holds 64 KB.
    "trino": Dialect(
        "Trino",
        as_timestamp="CAST({0} AS TIMESTAMP(9))",  # a plain TIMESTAMP rounds to milliseconds
        as_utc=(
            "CAST(IF(typeof({0}) LIKE '%with time zone', "
            "CAST({0} AS TIMESTAMP(9) WITH TIME ZONE) AT TIME ZONE 'UTC', "
            "with_timezone(CAST({0} AS TIMESTAMP(9)), 'UTC')) AS TIMESTAMP(9))"
        ),
        unpadded=(
            "IF(typeof({0}) LIKE 'char%', RTRIM(CAST({0} AS VARCHAR)), CAST({0} AS VARCHAR))"
        ),
        is_text="typeof({0}) LIKE '%char%'",
        is_nan="is_nan({0})",
        not_nan="NOT is_nan({0})",
        error="fail({0} || {1})",
        error_has_type=False,
        trim_spaces="TRIM({0}, ' ')",
        subtotal="IF(is_nan({0}), nan(), {0})",  # a column that is used twice is not inlined
        term="IF(is_nan({0}), nan(), {0})",
        tests=700,
        size=1_000_000,
    ),
    "oracle": Dialect(
        "Oracle",
        # COLLATE BINARY would settle that, but may need MAX_STRING_SIZE=EXTENDED.
        notes=(_NEVER_RUN, "Leave NLS_COMP at its default, BINARY, so that text compares exactly."),
        name_case="upper",
        name_length=128,
        name_in_bytes=True,
        bad_name='"',
        double="({0}d)",  # sqlglot, and the tools built on it, accept the suffix only in brackets
        scientific="({0}d)",
        short_decimals=False,
        bad_text=r"\A\Z",  # the empty string is NULL
        booleans=("0", "1"),
        as_double="CAST({0} AS BINARY_DOUBLE)",
        as_integer="CAST({0} AS INTEGER)",
        as_text="TO_CHAR({0})",
        unpadded="DECODE(SUBSTR(DUMP({0}), 1, 6), 'Typ=96', RTRIM(TO_CHAR({0})), TO_CHAR({0}))",
        is_text="REGEXP_LIKE(DUMP({0}), '^Typ=(1|96) ')",
        integer_booleans=True,
        is_nan="{0} = BINARY_DOUBLE_NAN",
        not_nan="{0} <> BINARY_DOUBLE_NAN",
        nan_compares_as=inf,
        trim="LTRIM(RTRIM({0}, {1}), {1})",
        list_items=1000,
        columns=1000,
        tests=32_767,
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
        raise TreegenError(f"unknown `dialect=` {name!r}; choose from {', '.join(DIALECTS)}")
    return key
