"""Files that only their own library can turn back into a fitted object."""

from pathlib import Path
from typing import Any

from treegen.ir.errors import TreegenError, require

_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav")
# Beyond what skops trusts by itself: the parts of supported models. Loading them runs no code
# that the file chooses.
_TRUSTED = {
    "collections.OrderedDict",
    "collections.defaultdict",
    "functools.partial",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRanker",
    "lightgbm.sklearn.LGBMRegressor",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.feature_selection._univariate_selection.f_regression",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.utils.validation.check_array",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRFClassifier",
    "xgboost.sklearn.XGBRFRegressor",
    "xgboost.sklearn.XGBRanker",
    "xgboost.sklearn.XGBRegressor",
}


def restore(path: Path, start: bytes, allow_pickle: bool) -> Any:
    """The object in a skops, CatBoost, pickle or joblib file that begins with `start`."""
    try:
        if start.startswith(b"PK"):
            return _from_skops(path, allow_pickle)
        if start.startswith(b"CBM1"):
            return _from_catboost(path)
        if allow_pickle:
            return require("joblib", "sklearn").load(path)
    except TreegenError:
        raise
    except Exception as error:  # these loaders promise no particular kind
        raise TreegenError(f"cannot load it: {type(error).__name__}: {error!s:.200}") from error
    if start.startswith(b"\x80") or path.suffix.lower() in _PICKLE_SUFFIXES:
        raise TreegenError(
            "loading a pickle or joblib file runs any code in it; "
            "if you trust this one, pass `allow_pickle=True`"
        )
    raise TreegenError(
        "not a model file; treegen reads its own JSON, XGBoost's JSON and UBJSON, LightGBM's "
        "text, CatBoost's JSON and .cbm, skops files and, with `allow_pickle=True`, pickles"
    )


def _from_catboost(path: Path) -> Any:
    catboost = require("catboost", "catboost")
    model = catboost.CatBoost().load_model(str(path))
    # A file predicts as a regressor does, which for these losses is not the raw score.
    if str(model.get_params().get("loss_function")).startswith(("Poisson", "Tweedie")):
        return catboost.CatBoostRegressor().load_model(str(path))
    return model


def _from_skops(path: Path, trust_all: bool) -> Any:
    skops = require("skops.io", "skops")
    types = skops.get_untrusted_types(file=path)
    if not trust_all and (unknown := sorted(set(types) - _TRUSTED)):
        raise TreegenError(
            f"this skops file holds {', '.join(unknown)}, and loading that could run code; "
            "if you trust the file, pass `allow_pickle=True`"
        )
    return skops.load(path, trusted=types)
