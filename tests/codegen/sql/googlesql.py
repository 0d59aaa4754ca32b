"""GoogleSQL's reference evaluator (ZetaSQL), as an engine for the BigQuery dialect.

It is the definition of BigQuery's language, not BigQuery. It keeps no tables, so rows travel in
the query. The `engine` fixture adds it to treegen's engines.
"""

from functools import cache
from importlib import import_module
from unittest.mock import patch

from treegen.codegen.sql import literals
from treegen.databases.database import Database, Result, rows_of
from treegen.databases.transfer import as_literal_text

_GETTERS = {
    "TYPE_BOOL": "get_bool",
    "TYPE_INT64": "get_int64",
    "TYPE_DOUBLE": "get_double",
    "TYPE_STRING": "get_string",
}


class GoogleSQL(Database):
    key = "bigquery"
    embedded = True
    type_names = {  # noqa: RUF012
        "float64": "FLOAT64",
        "text": "STRING",
        "boolean": "BOOL",
        "timestamp": "DATETIME",
        "time": "TIME",
    }

    def close(self):
        pass

    def _connect(self, url):
        api, types = import_module("zetasql.api"), import_module("zetasql.types")
        _start_evaluator()
        language = types.LanguageOptions.maximum_features()
        functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
        self._catalog = api.CatalogBuilder("scratch").with_builtin_functions(functions).build()
        self._options = types.AnalyzerOptions(language_options=language, default_timezone="UTC")
        return api

    def _execute(self, sql):
        api = self._connection
        builder = api.PreparedQuery.builder().set_sql(sql).set_catalog(self._catalog)
        with builder.set_analyzer_options(self._options).prepare() as query:
            content = query.execute().content.table_data
            rows = [[_plain(api.Value(cell)) for cell in row.cell] for row in content.row]
            return Result([column.name for column in query.columns], rows)

    def _temporary(self, columns, query_size):
        def text(value):
            return literals.string(self.dialect, as_literal_text(value))

        fields = ", ".join(f"c{n} STRING" for n in range(len(columns)))
        rows = (", ".join(cell or "NULL" for cell in row) for row in rows_of(columns, text))
        array = f"ARRAY<STRUCT<{fields}>>[{', '.join(f'STRUCT<{fields}>({row})' for row in rows)}]"
        casts = (
            f"CAST(c{n} AS {c.type.declared}) AS {self.name(c.name)}" for n, c in enumerate(columns)
        )
        return [f"(SELECT {', '.join(casts)} FROM UNNEST({array}))"]


@cache
def _start_evaluator():
    """Compiling its WebAssembly takes most of a minute, so have wasmtime keep the result."""
    client = import_module("zetasql.core.wasm_client")
    config = client.Config()
    config.cache = True
    with patch.object(client, "Config", lambda: config):
        import_module("zetasql.core").ZetaSqlLocalService.get_instance()


def _plain(value):
    if value.is_null():
        return None
    getter = _GETTERS.get(value.type_kind.name)
    return getattr(value, getter)() if getter else repr(value.to_proto())
