"""What all database URLs share: a scheme, and secrets that no message may show."""

import re
from urllib.parse import SplitResult, quote, unquote, unquote_plus, urlsplit

from treegen.ir.errors import TreegenError

_LOGIN = re.compile(r"(?<=://)([^:/?#]*):([^/?#]*)@")
_SECRET_PARAMETER = re.compile(r"[?&][^=&]*(?:passw|token|secret)[^=&]*=([^&]*)", re.IGNORECASE)


def scheme_of(url: str) -> str:
    """Without the driver that SQLAlchemy adds, as in postgresql+psycopg."""
    return re.split("[:+]", url, maxsplit=1)[0]


def file_of(url: str) -> str:
    """The path in sqlite:///FILE."""
    parts = urlsplit(url)
    if parts.netloc or not parts.path[1:]:
        raise TreegenError(f"the URL of a database file is {scheme_of(url)}:///FILE")
    return unquote(parts.path[1:])


def server_address(url: str) -> str:
    """What follows "://", with the login escaped so that no driver can misread it."""
    address = _LOGIN.sub(lambda x: f"{_escaped(x[1])}:{_escaped(x[2])}@", url, count=1)
    _, separator, address = address.partition("://")
    # An @ past the host means that a password was cut short, and the rest taken for a name.
    if not separator or re.search("[/?#].*@", address):
        raise TreegenError(
            "cannot read the URL: it needs ://, and any @ / ? or # in a password or a parameter "
            "must be percent-encoded"
        )
    return address


def server_parts(url: str) -> SplitResult:
    """For a driver that reads no URL."""
    parts = urlsplit(f"//{server_address(url)}")
    if not re.fullmatch(r"(\[.*\]|[^:]*)(:\d{0,5})?", parts.netloc.rpartition("@")[2]):
        raise TreegenError("cannot read the URL: its port must be a number")
    return parts


def parameters(query: str) -> dict[str, str]:
    """A + stays a +, as it does for the engines' own clients."""
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return {unquote(name): unquote(value) for name, _, value in pairs}


def redacted(message: str, url: str) -> str:
    """The message without any of the URL's passwords, however a driver has spelled them."""
    secrets = [password for _, password in _LOGIN.findall(url)] + _SECRET_PARAMETER.findall(url)
    forms = {spell(x) for x in secrets if x for spell in (str, unquote, unquote_plus, _escaped)}
    for form in sorted(forms, key=len, reverse=True):
        message = message.replace(form, "***")
    return message


def _escaped(text: str) -> str:
    return quote(unquote(text), safe="")
