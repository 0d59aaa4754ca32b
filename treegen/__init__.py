"""A compiler for decision trees: learn or import one, then emit exact rules and code."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# Loaded on first use, so that `treegen --help` does not wait for pandas.
_PUBLIC = {
    "Model": "treegen.model",
    "Rule": "treegen.prose.rules",
    "Table": "treegen.api.engines",
    "TreeClassifier": "treegen.api.estimators",
    "TreeRegressor": "treegen.api.estimators",
    "TreegenError": "treegen.ir.errors",
    "convert": "treegen.api.importing",
    "decide": "treegen.api.deciding",
    "diff": "treegen.api.comparing",
    "distill": "treegen.api.rewriting",
    "emit": "treegen.api.emitting",
    "evaluate": "treegen.api.evidence",
    "hold_out": "treegen.api.evidence",
    "learn": "treegen.api.learning",
    "load": "treegen.api.importing",
    "predict_file": "treegen.api.predicting",
    "predict_into": "treegen.api.scoring",
    "read_table": "treegen.tables.reading",
    "recount": "treegen.api.rewriting",
    "report": "treegen.api.evidence",
    "shorten": "treegen.api.rewriting",
    "tune": "treegen.api.evidence",
    "verify": "treegen.api.verifying",
    "with_predictions": "treegen.api.scoring",
}

if TYPE_CHECKING:
    from treegen.api.comparing import diff as diff
    from treegen.api.deciding import decide as decide
    from treegen.api.emitting import emit as emit
    from treegen.api.engines import Table as Table
    from treegen.api.estimators import TreeClassifier as TreeClassifier
    from treegen.api.estimators import TreeRegressor as TreeRegressor
    from treegen.api.evidence import evaluate as evaluate
    from treegen.api.evidence import hold_out as hold_out
    from treegen.api.evidence import report as report
    from treegen.api.evidence import tune as tune
    from treegen.api.importing import convert as convert
    from treegen.api.importing import load as load
    from treegen.api.learning import learn as learn
    from treegen.api.predicting import predict_file as predict_file
    from treegen.api.rewriting import distill as distill
    from treegen.api.rewriting import recount as recount
    from treegen.api.rewriting import shorten as shorten
    from treegen.api.scoring import predict_into as predict_into
    from treegen.api.scoring import with_predictions as with_predictions
    from treegen.api.verifying import verify as verify
    from treegen.ir.errors import TreegenError as TreegenError
    from treegen.model import Model as Model
    from treegen.prose.rules import Rule as Rule
    from treegen.tables.reading import read_table as read_table
else:

    def __getattr__(name: str) -> object:
        if name not in _PUBLIC:
            raise AttributeError(f"module 'treegen' has no attribute {name!r}")
        return resolve_name(f"{_PUBLIC[name]}:{name}")

    def __dir__() -> list[str]:
        return [*_PUBLIC, "__version__"]
