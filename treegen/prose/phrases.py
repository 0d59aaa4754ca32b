"""The wording of each language, from its phrase file in the templates."""

import tomllib
from collections.abc import Sequence
from functools import cache

from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.prose import literals
from treegen.rendering import templates_folder


class Phrases:
    """Call it with a phrase's key and the text for its blanks."""

    def __init__(self, lang: str, phrases: dict[str, str]) -> None:
        self.lang = lang
        self._phrases = phrases

    def __call__(self, key: str, /, *blanks: object, **named: object) -> str:
        return self._phrases[key].format(*blanks, **named)

    def join(self, key: str, parts: Sequence[str]) -> str:
        return self._phrases[key].join(parts)

    def series(self, last_key: str, parts: Sequence[str]) -> str:
        """As in "a, b or c"."""
        if len(parts) < 2:
            return "".join(parts)
        return self.join(last_key, [self.join("comma", parts[:-1]), parts[-1]])

    def count(self, key: str, number: float) -> str:
        """As in "1 row" and "2 rows"."""
        text = literals.amount(number)
        return self(key if text == "1" else f"{key}s", text)

    def value(self, label: Label) -> str:
        """A category, or a class in a list: text is always quoted."""
        if isinstance(label, bool):
            return self("true" if label else "false")
        return literals.quoted(label) if isinstance(label, str) else literals.plain(label)

    def label(self, label: Label) -> str:
        """A class that stands alone."""
        return literals.name(label) if isinstance(label, str) else self.value(label)


@cache
def phrases_in(lang: str) -> Phrases:
    files = {path.stem: path for path in sorted((templates_folder() / "prose").glob("*.toml"))}
    if lang not in files:
        raise TreegenError(f"unknown language {lang!r}; `lang=` takes {' or '.join(files)}")
    return Phrases(lang, tomllib.loads(files[lang].read_text(encoding="utf-8")))
