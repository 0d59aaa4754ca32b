"""`treegen.verify`."""

import logging
from collections.abc import Callable, Mapping
from os import PathLike, fspath
from os.path import isfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from treegen.api.importing import as_sample, convert
from treegen.api.predicting import rows_for
from treegen.checking.judging import Judge, failure
from treegen.checking.result import Check, Verification
from treegen.checking.runners import CodeFailed, Output, runner_for
from treegen.checking.tolerance import float32_tolerance
from treegen.checking.verifier import Verifier
from treegen.databases import dialect_of
from treegen.importers.fitted import class_of
from treegen.importers.objects import unwrap
from treegen.importers.source_answers import dense_rows, run_source
from treegen.ir.errors import TreegenError
from treegen.model import Model
from treegen.targets import check_options


def verify(
    model: object,
    target: str | None = None,
    *,
    data: Any = None,
    reading: Mapping[str, Any] | None = None,
    code: str | PathLike[str] | None = None,
    command: str | None = None,
    url: str | None = None,
    source: object = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Verification:
    """Run the model's code in the real engine, and compare its answers with the rules.

    model: a Model, or anything that `convert` takes, which is then also the `source`.
    target: one that can be run, such as "python", "sql" or "c"; `options` are that target's.
    data: rows of your own, or the path of a table, tried after the probe rows that are built
        from the rules. `reading` holds the options of `read_table` for a path.
    code: text, or the `Path` of a file, to run in place of what `emit` gives.
    command: in place of a target, a shell command that reads rows and prints answers as CSV.
    url: for SQL, the database to run it in. With `table`, `view` or `code`, the table and the
        view that are there now are checked too.
    source: the fitted estimator that the model was converted from, to check the import too.
    """
    report = progress or (lambda _: None)
    options = {name: value for name, value in options.items() if value is not None}
    _check_arguments(target, code, command, url, options)
    if url:
        options.setdefault("dialect", dialect_of(url))
    text = _text_of(code)
    is_path = isinstance(data, str | PathLike)
    has_source = source is not None or not isinstance(model, Model)
    sample = as_sample(data) if has_source and not is_path else None
    converted = convert(model, data=sample)
    if source is None and _is_imported(model):
        source = model
    csv_file = None
    if is_path:
        # An engine's loader knows nothing of treegen's reading options.
        if Path(data).suffix.lower() == ".csv" and isfile(data) and not reading:
            csv_file = Path(data)
        data = sample = rows_for(converted, fspath(data), **reading or {})
    elif source is not None and hasattr(data, "toarray"):
        data = dense_rows(source, data)  # only the source knows what an absent cell means
    verifier = Verifier(converted.ensemble, data, csv_file)
    report(0.4)
    if target is None:
        running = verifier.check_command(command or "")
    else:
        running = verifier.check_target(target, text, url, options)
    checks: list[Check] = []
    for check in running:
        checks.append(check)
        report(1 - 0.6 / (1 + len(checks)))
    judge = verifier.judge
    imported = None if source is None else _check_source(judge, source, sample)
    if source is None and isinstance(model, Model) and _is_imported(model.restored):
        try:
            imported = _check_source(judge, model.restored, None)
        except TreegenError as error:  # nobody asked for this check, so it must not stop theirs
            logging.getLogger("treegen").warning(f"The import was not checked: {error}")
    report(1.0)
    return verifier.result(checks, imported)


def _check_arguments(
    target: str | None, code: object, command: str | None, url: str | None, options: dict[str, Any]
) -> None:
    if target is None:
        if not command:
            raise TreegenError("name the target to run, or give `command=`")
        if code is not None or url is not None or options:
            raise TreegenError("`command=` goes with no `code=`, `url=` or option of a target")
        return
    if command is not None:
        raise TreegenError("give a target or `command=`, not both")
    runner_for(target)
    if url is not None and target != "sql":
        raise TreegenError(f"`url=` is for the sql target, not {target}")
    check_options(target, options)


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


def _check_source(judge: Judge, source: object, sample: Any) -> Check:
    model, rows = judge.model, judge.rows
    columns = {model.features[position].name: cells for position, cells in rows.values.items()}
    table = pd.DataFrame(columns, index=range(rows.size), dtype=object)
    answers = run_source(source, model, table, sample)
    subject = f"source ({type(source).__name__})"
    if not len(answers.rows):
        return failure(subject, CodeFailed("it refused every row"))
    output = Output(None, answers.predictions, answers.probabilities)
    allowance = float32_tolerance(model, rows) if answers.adds_in_float32 else ()
    return judge.check(subject, output, np.asarray(answers.rows), *allowance)
