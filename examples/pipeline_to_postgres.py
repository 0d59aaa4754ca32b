"""A whole scikit-learn pipeline to a PostgreSQL view, verified against the pipeline itself.

    python examples/pipeline_to_postgres.py postgresql://localhost/shop

Needs scikit-learn, XGBoost, the `postgres` extra, and churn.csv loaded as the table `customers`.
Writes churn_pipeline.sql in the current folder, and changes nothing in the database.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, OneHotEncoder
from xgboost import XGBClassifier

import treegen

if len(sys.argv) != 2:
    sys.exit("give the URL of a PostgreSQL database")

# The pipeline that you already have. The table is synthetic.
table = pd.read_csv(Path(__file__).with_name("churn.csv"))
categories, counts = ["plan", "region", "payment"], ["support_calls", "logins"]
rows = table[[*categories, *counts, "monthly_fee"]]
pipeline = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), categories),
        (make_pipeline(SimpleImputer(strategy="median"), FunctionTransformer(np.log1p)), counts),
        (make_pipeline(SimpleImputer(), KBinsDiscretizer(5, strategy="uniform")), ["monthly_fee"]),
        sparse_threshold=0,
    ),
    SelectKBest(k=10),
    XGBClassifier(n_estimators=20, max_depth=3, n_jobs=1),
)
calibrated = CalibratedClassifierCV(pipeline, method="isotonic", cv=3)
fitted = TunedThresholdClassifierCV(calibrated, scoring="f1", cv=3)
fitted.fit(rows, (table["churn"] == "yes").astype(int))

# The steps fold into the trees' conditions, so the view reads the raw columns.
model = treegen.convert(fitted, target="churn", class_names=["no", "yes"], data=rows)
options = {"dialect": "postgres", "table": "customers", "keep": ["customer_id"], "proba": True}
file = Path("churn_pipeline.sql")
file.write_text(treegen.emit(model, "sql", view="churn_risk", **options), encoding="utf-8")

# Run that very file on the server, and compare both it and the pipeline with the model.
url = sys.argv[1]
result = treegen.verify(model, "sql", code=file, url=url, data=rows, source=fitted, **options)
print(result)
if not result.ok:
    sys.exit(1)
