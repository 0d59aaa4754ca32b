import os
import pickle
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, time
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.conftest import need_program
from tests.runtime.models import SHAPES
from tests.samples import SAMPLES
from tests.strategies import any_models, decoded, edge_values, encoded_rows
from treegen.ir import reference

LIST = treegen.Model(SAMPLES["list"])


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    need_program("cc")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    return tmp_path / "treegen"


def edge_rows(ensemble, count):
    random = np.random.default_rng(0)
    columns = [
        random.choice(edge_values(ensemble, i), count) for i in range(len(ensemble.features))
    ]
    return decoded(ensemble, np.column_stack(columns).tolist())


@pytest.mark.slow
@settings(max_examples=12)
@given(any_models(), st.data())
def test_frames_and_dicts_get_the_references_answers(ensemble, data):
    rows = data.draw(encoded_rows(ensemble))
    model, frame = treegen.Model(ensemble).compile(), decoded(ensemble, rows)
    ids, labels, shares = zip(*reference.evaluate(ensemble, rows), strict=True)
    for parts in [frame], frame.to_dict("records"):
        got = np.concatenate([model.apply(part) for part in parts])
        assert got.reshape(len(rows), -1).tolist() == list(ids)
        got = np.concatenate([model.predict(part) for part in parts])
        assert got.tolist() == (list(labels) if model.classes else pytest.approx(labels, 1e-12))
        if ensemble.has_probabilities:
            got = np.concatenate([model.predict_proba(part) for part in parts])
            np.testing.assert_allclose(got, shares, atol=1e-12)


@pytest.mark.parametrize("shape", ["many small trees", "oblivious", "many bins and leaves"])
def test_threads_share_a_batch_and_give_the_uncompiled_answers(shape):
    model = treegen.Model(SHAPES[shape]())
    frame, compiled = edge_rows(model.ensemble, 8300), model.compile(n_jobs=2)
    np.testing.assert_array_equal(compiled.apply(frame), model.apply(frame), strict=True)
    np.testing.assert_array_equal(compiled.predict(frame), model.predict(frame), strict=True)
    np.testing.assert_allclose(compiled.predict_proba(frame), model.predict_proba(frame), 0, 1e-14)
    assert compiled.predict_proba(frame[:0]).shape == (0, len(model.classes))


def test_a_dict_is_read_as_the_uncompiled_model_reads_it():
    model = treegen.Model(SHAPES["few large trees"]())
    compiled = model.compile()
    row = {"tenure": 12, "plan": "pro", "joined": None, "called": None}
    row |= {"autopay": True, "fee": 9.5, "branch": 11}
    changes = {
        "tenure": [-999, 7.0, "-999", " 3 ", None, np.nan, Decimal(7), True, 10**400, [3]],
        "plan": ["Pro", "", None, np.nan, ["basic"]],
        "joined": [
            datetime(1970, 1, 1, 0, 0, 9, 5),
            datetime(1970, 1, 1, tzinfo=UTC),
            "1970-01-01",
        ],
        "called": [time(0, 0, 9), "00:00:15"],
        "autopay": [0, "false", None],
        "fee": ["15", np.float32(15), 10**400, np.array([15.0])],
        "branch": [12.0, "12", 99],
    }
    for name, values in changes.items():
        for value in values:
            changed = row | {name: value}
            assert compiled.apply(changed).tolist() == model.apply(changed).tolist(), changed
    for name, value in ("fee", "many"), ("autopay", 2), ("called", 9), ("joined", 9.0):
        with pytest.raises(treegen.TreegenError, match=name):
            compiled.predict(row | {name: value})
    del row["fee"]
    with pytest.raises(treegen.TreegenError, match="fee"):
        compiled.predict(row)


def test_withheld_probabilities_stay_withheld():
    with pytest.raises(treegen.TreegenError, match="rule 30 has no probabilities"):
        treegen.Model(SAMPLES["edited"]).compile().predict_proba({})


def test_the_cache_is_private_and_a_model_is_built_once(cache):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(treegen.Model.compile, [LIST, LIST]))
    [library] = cache.iterdir()
    built = library.stat().st_ino
    LIST.compile()
    assert [path.stat().st_ino for path in cache.iterdir()] == [built]
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700


def test_the_cache_keeps_the_32_most_recent_libraries(cache):
    cache.mkdir(mode=0o700)
    for age in range(40):
        (cache / f"{age}.so").touch()
        os.utime(cache / f"{age}.so", (1000 - age, 1000 - age))
    LIST.compile()
    assert {path.stem for path in cache.iterdir() if not path.stat().st_size} == set(
        map(str, range(31))
    )


def test_a_cache_that_others_can_write_is_refused(cache):
    cache.mkdir()
    cache.chmod(0o777)
    with pytest.raises(treegen.TreegenError, match="closed to others"):
        LIST.compile()


def test_with_no_compiler_it_says_so_and_plain_predict_works(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(treegen.TreegenError, match="needs a C compiler; install cc or set CC"):
        LIST.compile()
    assert len(LIST.predict(edge_rows(LIST.ensemble, 3))) == 3


def test_a_failed_build_shows_the_compilers_message_and_leaves_nothing(monkeypatch, cache):
    monkeypatch.setenv("CC", f"{sys.executable} -c 'raise SystemExit(\"disk full\")'")
    with pytest.raises(treegen.TreegenError, match="could not compile the model: disk full"):
        LIST.compile()
    assert not list(cache.iterdir())


def test_n_jobs_must_be_a_count():
    with pytest.raises(treegen.TreegenError, match="`n_jobs=`"):
        LIST.compile(n_jobs=0)


def test_a_compiled_model_pickles_as_a_plain_one():
    restored = pickle.loads(pickle.dumps(LIST.compile()))
    assert type(restored) is treegen.Model
    assert restored.ensemble == LIST.ensemble
