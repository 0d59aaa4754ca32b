from tests.codegen.sql.conftest import engine, mysql_url, postgres_url  # noqa: F401
