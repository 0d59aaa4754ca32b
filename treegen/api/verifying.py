"""`treegen.verify`."""

import logging
from collections.abc import Callable, Mapping
from os import PathLike
from os.path import isfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from treegen.api.importing import convert
from treegen.checking.checking import Judge, codes_to_check
from treegen.checking.probes import probe_rows
from treegen.checking.result import Check, Verification
from treegen.checking.rows import joined, rows_of_data, rows_of_probes
from treegen.checking.runners import CodeFailed, Output, runner_for
from treegen.importers.objects import class_of, unwrap
from treegen.importers.running import run_source
from treegen.ir.errors import TreegenError
from treegen.model import Model
from treegen.targets import options_of


def verify(
    model: object,
    target: str,
    *,
    data: Any = None,
    code: str | PathLike[str] | None = None,
    url: str | None = None,
    source: object = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Verification:
    """Run the model's code in the real engine, and compare its answers with the rules.

    model: a Model, or anything that `convert` takes, which is then also the `source`.
    target: "python", "numpy", "sql", "c" or "javascript"; `options` are that target's.
    data: rows of your own, tried after the probe rows that are built from the rules.
    code: text, or the `Path` of a file, to run in place of what `emit` gives.
    url: for SQL, the database to run it in.
    source: the fitted estimator that the model was converted from, to check the import too.
    """
    run, report = runner_for(target), progress or (lambda _: None)
    _check_options(target, options, url)
    if url and "dialect" not in options:
        from treegen.checking.runners.sql.address import parse_url

        options["dialect"] = parse_url(url).dialect
    frame = data if isinstance(data, pd.DataFrame) else None
    ensemble = convert(model, data=frame).ensemble
    if source is None and _is_imported(model):
        source = model
    codes = list(codes_to_check(ensemble, target, _text_of(code), options))
    probes = probe_rows(ensemble)
    report(0.3)
    made = rows_of_probes(ensemble, probes)
    rows = made if data is None else joined(made, rows_of_data(ensemble, data))
    judge = Judge(ensemble, rows, rows.size - made.size)
    checks: list[Check] = []
    for subject, text, settings in codes:
        report(0.4 + 0.6 * len(checks) / len(codes))
        try:
            output = run(ensemble, text, rows, **settings, **({"url": url} if url else {}))
            checks.append(judge.check(subject, output))
        except CodeFailed as error:
            checks.append(judge.failure(subject, error))
    imported = None if source is None else _check_source(judge, source, frame)
    if source is None and isinstance(model, Model) and _is_imported(model.restored):
        try:
            imported = _check_source(judge, model.restored, None)
        except TreegenError as error:  # nobody asked for this check, so it must not stop theirs
            logging.getLogger("treegen").warning(f"The import was not checked: {error}")
    report(1.0)
    return judge.result(checks, imported, probes.reachable)


def _check_options(target: str, options: dict[str, Any], url: str | None) -> None:
    if url is not None and target != "sql":
        raise TreegenError(f"`url=` is for the sql target, not {target}")
    if unknown := [name for name in options if name not in options_of(target)]:
        raise TreegenError(f"the {target} target has no option {unknown[0]!r}")


def _is_imported(model: object) -> bool:
    return not isinstance(model, Mapping | None) and class_of(unwrap(model)[1])[0] != "treegen"


def _text_of(code: str | PathLike[str] | None) -> str | None:
    # Text is the code itself, unless it names a file or, being a single word, must be meant to.
    if code is None or (isinstance(code, str) and code.split() != [code] and not isfile(code)):
        return code
    try:
        return Path(code).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise TreegenError(f"cannot read the code in {code}: {error}") from error


def _check_source(judge: Judge, source: object, frame: pd.DataFrame | None) -> Check:
    model, rows = judge.model, judge.rows
    columns = {model.features[position].name: cells for position, cells in rows.values.items()}
    table = pd.DataFrame(columns, index=range(rows.size), dtype=object)
    answers = run_source(source, model, table, frame)
    subject = f"source ({type(source).__name__})"
    if not len(answers.rows):
        return judge.failure(subject, CodeFailed("it refused every row"))
    output = Output(None, answers.predictions, answers.probabilities)
    return judge.check(subject, output, np.asarray(answers.rows), answers.tolerance, answers.floor)
