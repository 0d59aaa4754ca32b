"""Questions about another library's object that need no import of that library."""

from typing import Any

from treegen.ir.errors import TreegenError

_LIBRARIES = {
    "sklearn": "scikit-learn",
    "imblearn": "imbalanced-learn",
    "feature_engine": "feature-engine",
    "pyspark": "Spark ML",
    "__main__": "your own",
}


def class_of(thing: object) -> tuple[str, str]:
    """The library and the name of its class. A subclass may predict otherwise, so is not it."""
    return type(thing).__module__.partition(".")[0], type(thing).__name__


def title(thing: object) -> str:
    """Such as "scikit-learn PCA": several libraries have classes of the same name."""
    library, name = class_of(thing)
    return f"{_LIBRARIES.get(library, library)} {name}"


def fitted_part(thing: object, attribute: str, advice: str = "call fit first") -> Any:
    part = getattr(thing, attribute, None)
    if part is None:
        raise TreegenError(f"this {type(thing).__name__} is not fitted; {advice}")
    return part


def input_names(estimator: object) -> list[str] | None:
    """The names of the columns that it was fitted on, if they had any."""
    names = list(getattr(estimator, "feature_names_in_", ()))
    return list(map(str, names)) if names and all(isinstance(n, str) for n in names) else None
