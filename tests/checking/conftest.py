from tests.codegen.sql.conftest import (  # noqa: F401
    engine,
    mariadb_url,
    mysql_url,
    postgres_url,
    trino_url,
)
