"""Recognises a fitted object by its class, so that no library is imported to do it."""

from collections.abc import Iterator
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from treegen.importers.columns import Columns, DtypesRevised
from treegen.importers.fitted import class_of, fitted_part, title
from treegen.importers.source_model import SourceModel
from treegen.importers.steps import flattened, inner_steps, prepare
from treegen.importers.views import Unsupported

# Library, class names, reader, and an attribute that it has once fitted. In a name, "*" stands
# for both "Classifier" and "Regressor".
_FAMILIES = [
    ("sklearn", "DecisionTree* ExtraTree*", "sklearn_trees:read_forest", "tree_"),
    ("sklearn", "RandomForest* ExtraTrees*", "sklearn_trees:read_forest", "estimators_"),
    ("sklearn", "GradientBoosting*", "sklearn_trees:read_boosting", "estimators_"),
    ("sklearn", "HistGradientBoosting*", "sklearn_trees:read_histogram_boosting", "_predictors"),
    ("sklearn", "AdaBoostClassifier", "sklearn_ensembles:read_adaboost", "estimators_"),
    ("sklearn", "Bagging*", "sklearn_ensembles:read_bagging", "estimators_"),
    ("sklearn", "IsolationForest", "sklearn_ensembles:read_isolation_forest", "estimators_"),
    ("sklearn", "Voting*", "sklearn_ensembles:read_voting", "estimators_"),
    ("sklearn", "CalibratedClassifierCV", "sklearn_wrappers:read_calibrated", "classes_"),
    ("sklearn", "FixedThresholdClassifier", "sklearn_wrappers:read_fixed_threshold", "estimator"),
    ("sklearn", "TunedThresholdClassifierCV", "sklearn_wrappers:read_tuned", "estimator_"),
    ("sklearn", "TransformedTargetRegressor", "sklearn_wrappers:read_transformed", "regressor_"),
    ("imblearn", "BalancedRandomForestClassifier", "sklearn_trees:read_forest", "estimators_"),
    ("imblearn", "RUSBoostClassifier", "sklearn_ensembles:read_adaboost", "estimators_"),
    ("imblearn", "BalancedBaggingClassifier", "sklearn_ensembles:read_bagging", "estimators_"),
    ("imblearn", "EasyEnsembleClassifier", "sklearn_ensembles:read_bagging", "estimators_"),
    ("xgboost", "XGB* XGBRF* XGBRanker", "xgboost:read_wrapper", "_Booster"),
    ("xgboost", "Booster", "xgboost:read_booster", "handle"),
    ("lightgbm", "LGBM* LGBMRanker", "lightgbm:read_wrapper", "_Booster"),
    ("lightgbm", "Booster", "lightgbm:read_booster", "_handle"),
    ("catboost", "CatBoost* CatBoostRanker CatBoost", "catboost:read_object", "tree_count_"),
    ("treegen", "Tree*", "own_estimators:read_estimator", "model_"),
]
_READERS = {
    (library, name.replace("*", task)): (reader, fitted)
    for library, names, reader, fitted in _FAMILIES
    for name in names.split()
    for task in ("Classifier", "Regressor")
}


def unwrap(fitted: Any) -> tuple[list[Any], Any]:
    """The preprocessing steps, and the model inside whatever predicts just as that model does."""
    steps: list[Any] = []
    while True:
        library, name = class_of(fitted)
        if library not in ("sklearn", "imblearn"):
            return steps, fitted
        if name == "Pipeline":
            steps += flattened(step for _, step in fitted.steps[:-1])
            fitted = fitted.steps[-1][1]
        elif name.endswith("SearchCV"):
            fitted = fitted_part(fitted, "best_estimator_", "fit it with refit=True")
        elif name == "FrozenEstimator":
            fitted = fitted.estimator
        elif name in ("RFE", "RFECV"):
            steps.append(fitted)
            fitted = fitted_part(fitted, "estimator_")
        else:
            return steps, fitted


def read_fitted(fitted: Any, columns: Columns) -> SourceModel:
    """Read a whole object. A refusal lists every part of it that is not supported."""
    if class_of(fitted)[0] == "pyspark":
        from treegen.importers import spark

        return spark.read(fitted, columns)
    while True:
        try:
            return read_part(fitted, columns)
        except DtypesRevised:
            continue  # each time a column gets narrower, so this ends
        except Unsupported as error:
            raise Unsupported.listing([*_refusals(fitted), str(error)]) from error


def read_part(fitted: Any, columns: Columns) -> SourceModel:
    """Read a model and the steps before it, which then do not affect its fellow members."""
    steps, model = unwrap(fitted)
    if class_of(model) not in _READERS:
        raise Unsupported(
            f"{title(model)} is not supported; use trees, forests or boosted trees of "
            "scikit-learn, XGBoost, LightGBM, CatBoost or Spark ML"
        )
    reader, attribute = _READERS[class_of(model)]
    fitted_part(model, attribute)
    with columns.branch():
        for step in steps:
            prepare(step, columns)
        found: SourceModel = resolve_name(f"treegen.importers.{reader}")(model, columns)
    return found


def members_of(model: Any) -> list[Any]:
    """The fitted estimators that a wrapper or an ensemble of estimators predicts with."""
    reader = _READERS.get(class_of(model), ("", ""))[0].partition(":")[2]
    if reader == "read_calibrated":
        return [fold.estimator for fold in getattr(model, "calibrated_classifiers_", ())]
    if reader in ("read_fixed_threshold", "read_tuned"):
        return [getattr(model, "estimator_", model.estimator)]
    if reader == "read_transformed":
        return [getattr(model, "regressor_", model.regressor)]
    if reader in ("read_adaboost", "read_bagging", "read_voting"):
        return list(getattr(model, "estimators_", ()))
    return []


def parts_of(fitted: Any) -> Iterator[tuple[list[Any], Any]]:
    """The steps and the model at each level of nesting, outermost first."""
    queue = [fitted]
    for part in queue:
        steps, model = unwrap(part)
        yield steps, model
        queue += members_of(model)


def _refusals(fitted: Any) -> Iterator[str]:
    """Try each step and model alone, on unknown columns, so that no refusal hides another."""
    for steps, model in parts_of(fitted):
        for step in steps:
            steps += inner_steps(step)
        for read, part in [*((prepare, step) for step in steps), (read_part, model)]:
            # Out of its context a supported part may fail in other ways, which mean nothing.
            with suppress(Exception):
                try:
                    read(part, Columns(None, None, None, None))
                except Unsupported as refusal:
                    yield str(refusal)
