"""A database's URL, taken apart here so that no driver can quote the password from it."""

from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from treegen.codegen.sql.dialects import dialect_name
from treegen.ir.errors import TreegenError

_FORM = (
    "--url must be postgresql://USER:PASSWORD@HOST:PORT/DATABASE, the same with mysql://, "
    "sqlite:///FILE or duckdb:///FILE, with any @ / ? or # in the password percent-encoded"
)


@dataclass(frozen=True)
class Address:
    dialect: str
    database: str
    # host, port, user, password and the URL's own parameters, for the driver
    login: dict[str, str | int] = field(repr=False)

    def without_password(self, message: str) -> str:
        for name, value in self.login.items():
            if "passw" in name:
                message = message.replace(str(value), "***")
        return message


def parse_url(url: str) -> Address:
    try:
        parts = urlsplit(url)
        port = parts.port
        dialect = dialect_name(parts.scheme.partition("+")[0])
    except ValueError:
        raise TreegenError(_FORM) from None
    is_file = dialect in ("sqlite", "duckdb") and not parts.netloc and parts.path[1:]
    # An @ past the host means that a password was cut short, and the rest taken for a name.
    is_server = dialect in ("postgres", "mysql") and url.count("@") == parts.netloc.count("@")
    if not (is_file or is_server):
        raise TreegenError(_FORM)
    named = {"host": parts.hostname, "user": parts.username, "password": parts.password}
    login: dict[str, str | int] = {name: unquote(text) for name, text in named.items() if text}
    login.update(parse_qsl(parts.query))
    if port:
        login["port"] = port
    return Address(dialect, unquote(parts.path[1:]), login)
