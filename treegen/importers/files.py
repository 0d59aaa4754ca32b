"""Recognises a model file by its content."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from struct import error as StructError
from typing import Any

import numpy as np

from treegen.importers.builder import build
from treegen.importers.columns import Columns
from treegen.ir import limits
from treegen.ir.bulk import uncollected
from treegen.ir.errors import TreegenError
from treegen.ir.format import FORMAT, from_document
from treegen.ir.trees import Ensemble
from treegen.ir.validate import check_size

_UBJSON_LENGTHS = b"iUIlL"  # what can follow "{" in UBJSON, and cannot in JSON
_XGBOOST_DUMP = re.compile(rb'booster\[0\]:|0:(\[|leaf=)|\[\s*\{\s*"nodeid"')
_XGBOOST_BINARY = re.compile(rb"\0{7}[\w:]+.\0{7}(gbtree|dart|gblinear)")


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size, limits.MAX_MODEL_BYTES, "bytes")
        return path.read_bytes()
    except OSError as error:
        raise TreegenError(f"cannot read it: {error.strerror}") from error


@contextmanager
def malformed(what: str) -> Iterator[None]:
    """Readers take a file's fields as they should be; this reports the ones that are not."""
    try:
        with np.errstate(all="ignore"):  # the builder refuses what is not finite
            yield
    except TreegenError:
        raise
    except KeyError as error:
        raise TreegenError(f"not a valid {what}: {error} is absent") from error
    except RecursionError as error:
        raise TreegenError(f"not a valid {what}: it is nested too deeply") from error
    except (
        ArithmeticError,
        AttributeError,
        IndexError,
        StructError,
        TypeError,
        ValueError,
    ) as error:
        raise TreegenError(f"not a valid {what}: cut short or damaged ({error!s:.120})") from error


@uncollected()
def read_model(content: bytes, columns: Columns) -> Ensemble | None:
    """The model in a file of plain data, or None if the file is of another kind."""
    content = content.removeprefix(b"\xef\xbb\xbf").lstrip()
    if content.startswith((b"tree\n", b"tree\r\n")):
        from treegen.importers import lightgbm

        with malformed("LightGBM model"):
            return build(lightgbm.read_text(content.decode(), columns), columns)
    _refuse_xgboost_leftovers(content)
    if not content.startswith(b"{"):
        return None
    if content[1:2] and content[1] in _UBJSON_LENGTHS:
        from treegen.importers import ubjson

        with malformed("UBJSON file"):
            document = ubjson.loads(content)
    else:
        with malformed("JSON file"):
            document = json.loads(content.decode())
    return _read_document(document, columns)


def _refuse_xgboost_leftovers(content: bytes) -> None:
    if _XGBOOST_DUMP.match(content):
        raise TreegenError(
            "this is a dump of XGBoost's trees, which lacks the objective and the base score; "
            'save the model with save_model("model.json")'
        )
    # The old format starts with a block of 136 bytes, followed by the names of two parts.
    if content.startswith(b"binf") or _XGBOOST_BINARY.search(content, 130, 220):
        raise TreegenError(
            "this is XGBoost's old binary format; open it with XGBoost 3.0 or earlier, "
            'and save it with save_model("model.json")'
        )


def _read_document(document: dict[str, Any], columns: Columns) -> Ensemble:
    if document.get("format") == FORMAT:
        return from_document(document)
    if len(document) == 1:
        from treegen.importers import nested_dict

        return nested_dict.from_nested_dict(document, columns.names, keys_are_text=True)
    if "learner" in document:
        from treegen.importers import xgboost

        with malformed("XGBoost model"):
            return build(xgboost.read_file(document, columns), columns)
    if "features_info" in document:
        from treegen.importers import catboost

        with malformed("CatBoost model"):
            return build(catboost.read_document(document, columns), columns)
    if "tree_info" in document:
        raise TreegenError("LightGBM's dump_model() alters thresholds; use its save_model()")
    raise TreegenError("this JSON is no model of treegen, XGBoost or CatBoost, nor a nested dict")
