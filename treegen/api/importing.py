"""`convert` and `load`: models made elsewhere."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from treegen.api.unread import Unread
from treegen.importers import files, objects, saved
from treegen.importers.builder import build
from treegen.importers.columns import Columns
from treegen.importers.fitted import class_of, fitted_part
from treegen.importers.labels import plain
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.trees import Ensemble
from treegen.ir.validate import validate_header
from treegen.model import Model


def convert(
    fitted: Any,
    *,
    feature_names: Iterable[str] | None = None,
    target: str | None = None,
    class_names: Iterable[Label] | None = None,
    data: Any = None,
    missing_value: float | None = None,
) -> Model:
    """Import a fitted estimator, pipeline, search, booster or nested dict, exactly.

    feature_names: names for the training columns, in order. By default the model's own, else
        those in `data`, else x0, x1, ...
    target: the name of what it predicts.
    class_names: labels for the model's own, in order, such as a LabelEncoder's `classes_`.
    data: rows as the model was fitted on, a frame or an array. They tell what the model does not
        record: column names, dtypes, and some libraries' category names.
    missing_value: the number that an XGBoost Booster or file treats as missing, besides NaN.
    """
    names = _listed(feature_names, "feature_names")
    if isinstance(fitted, Model) and names is None and target is None and class_names is None:
        return fitted
    ensemble = _read_object(fitted, Columns(names, as_sample(data), target, missing_value))
    return Model(_named(ensemble, names, target, _listed(class_names, "class_names")))


def load(
    path: str | PathLike[str],
    *,
    allow_pickle: bool = False,
    feature_names: Iterable[str] | None = None,
    target: str | None = None,
    class_names: Iterable[Label] | None = None,
    data: Any = None,
    missing_value: float | None = None,
) -> Model:
    """Open a model file of treegen, XGBoost, LightGBM, CatBoost or skops, `.rules` or a SQL CASE.

    A pickle or joblib file runs code as it loads, so it needs `allow_pickle`. The other options
    are those of `convert`.
    """
    if isinstance(path, str) and "://" in path:  # not echoed, as it may hold a password
        raise TreegenError("a model is loaded from a file, and this is a URL")
    path, names = Path(path), _listed(feature_names, "feature_names")
    if from_file := isinstance(data, Unread):
        from treegen.tables.reading import read_table

        data = read_table(data.path, **data.options)
    columns = Columns(names, as_sample(data), target, missing_value, typed=not from_file)
    try:
        ensemble, fitted = _read_file(path, columns, allow_pickle)
        return Model(_named(ensemble, names, target, _listed(class_names, "class_names")), fitted)
    except TreegenError as error:
        message = f"{path}: {error}"
        if data is None and "`data=`" in str(error):  # elsewhere that option means other rows
            message += ". To convert it once, emit it with `data=` as a JSON model file"
        raise TreegenError(message) from error


def _read_file(path: Path, columns: Columns, allow_pickle: bool) -> tuple[Ensemble, Any]:
    """The model, and the library's own object if the file had to be restored to one."""
    if path.suffix.lower() in (".rules", ".sql"):
        from treegen.importers.policy.files import read_policy

        return read_policy(path), None
    content = files.read_bytes(path)
    if (ensemble := files.read_model(content, columns)) is not None:
        return ensemble, None
    fitted = saved.restore(path, content[:4], allow_pickle)
    with files.malformed(f"{type(fitted).__name__} for the installed library"):
        return _read_object(fitted, columns), fitted


def as_sample(data: Any) -> Any:
    """`data` as a pandas frame, an array or a sparse matrix."""
    is_matrix = hasattr(data, "toarray") or (isinstance(data, np.ndarray) and not data.dtype.names)
    if data is None or is_matrix or isinstance(data, pd.DataFrame):
        return data
    try:
        return data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)
    except (TypeError, ValueError) as error:
        raise TreegenError(
            f"`data=` must be a table such as a DataFrame, not {type(data).__name__} ({error})"
        ) from error


def _read_object(fitted: Any, columns: Columns) -> Ensemble:
    if isinstance(fitted, Model):
        return fitted.ensemble
    if isinstance(fitted, str | PathLike):
        raise TreegenError("convert takes a fitted model; open a file with treegen.load")
    if isinstance(fitted, Mapping):
        from treegen.importers.nested_dict import from_nested_dict

        return from_nested_dict(fitted, columns.names)
    steps, model = objects.unwrap(fitted)
    if steps or class_of(model)[0] != "treegen":
        return build(objects.read_fitted(fitted, columns), columns)
    learned: Model = fitted_part(model, "model_")
    return learned.ensemble


def _listed(items: Iterable[Any] | None, option: str) -> list[Any] | None:
    if isinstance(items, str):
        raise TreegenError(f"`{option}=` takes a list, not the text {items!r}")
    return None if items is None else list(map(plain, items))


def _named(
    model: Ensemble, names: list[str] | None, target: str | None, classes: list[Label] | None
) -> Ensemble:
    if names is None and target is None and classes is None:
        return model
    for option, given, own in (
        ("feature_names", names, model.features),
        ("class_names", classes, model.classes),
    ):
        if given is not None and len(given) != len(own):
            raise TreegenError(f"`{option}=` lists {len(given)}, and the model has {len(own)}")
    if names:
        pairs = zip(model.features, names, strict=True)
        model = replace(model, features=tuple(replace(f, name=name) for f, name in pairs))
    if target is not None:
        model = replace(model, target=target)
    if classes:
        model = replace(model, classes=tuple(classes))
    return validate_header(model)
