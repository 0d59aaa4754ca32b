import pytest

import treegen
from tests.codegen.models import node_eval, stump
from treegen.ir.features import Feature


def predictions(model, values, folder, **more):
    rows = ", ".join(f"{{ c: {value} }}" for value in values)
    return node_eval(treegen.emit(model, "javascript"), f"[{rows}].map(attempt)", folder, **more)


def test_missing_is_never_zero(tmp_path):
    values = ["null", "undefined", "NaN", '""', '" N/A"', "0", "0n", "false", '"0.25"']
    values += '"$1"', '"0x0"', '"1e"', "[]"
    got = predictions(stump(Feature("c"), 0.5, missing=1), values, tmp_path)
    assert got[:9] == [2] * 5 + [1] * 4
    assert all(message.startswith('column "c" must be a number') for message in got[9:])


@pytest.mark.parametrize("name", ["__proto__", "constructor"])
def test_inherited_names_stay_data(name, tmp_path):
    code = treegen.emit(stump(Feature(name), 0.5, missing=1), "javascript")
    rows = f"""[JSON.parse('{{"{name}": 0}}'), {{}}].map(attempt)"""
    found, absent = node_eval(code, rows, tmp_path)
    assert found == 1
    assert absent.startswith(f'the row has no column "{name}"')


@pytest.mark.parametrize("name", ["age", "length", "size"])
def test_a_wrong_row_is_not_taken_for_missing_values(name, tmp_path):
    code = treegen.emit(stump(Feature(name), 0.5), "javascript")
    rows = f"[{{ Age: 0 }}, [0], new Map([['{name}', 0]]), 'text', null, undefined].map(attempt)"
    absent, *others = node_eval(code, rows, tmp_path)
    assert absent.startswith(f'the row has no column "{name}"')
    assert set(others) == {"a row must be an object, with a key for each column"}


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/Los_Angeles"])
def test_dates_do_not_shift_with_the_machines_zone(zone, tmp_path):
    model = stump(Feature("c", "date"), 1_704_067_199.0)  # the last second of 2023
    before = [
        '"2023-12-31"',
        '"2023-12-31 23:59:59.9999"',
        '"2024-01-01T01:00+0200"',
        "new Date(0)",
    ]
    after = [
        '"2024-01-01"',
        '"2024-01-01T00:00"',
        '"2023-12-31T23:00-01"',
        'new Date("2024-01-01")',
    ]
    bad = ['"2024-02-30"', '"2024-13-01"', '"03/04/2024"', "1704067199000", 'new Date("")']
    got = predictions(model, before + after + bad, tmp_path, zone=zone)
    assert got[:8] == [1] * 4 + [2] * 4
    assert all(message.startswith('column "c" must be a date') for message in got[8:])


def test_the_module_can_sit_inside_a_web_page():
    feature = Feature("</script><!--", "category", ("</SCRIPT>", "a"))
    code = treegen.emit(stump(feature, group=[0]), "javascript")
    assert "</" not in code
    assert "<!" not in code


def test_dates_as_categories(tmp_path):
    labels = ("2024-01-31", "2024-02-01 05:00:00", "2024-02-01 05:00:00.250000", "2024-03-01")
    model = stump(Feature("c", "category", labels), group=[0, 1, 2])
    moments = ["2024-01-31", "2024-02-01T05:00Z", "2024-02-01T05:00:00.25Z", "2024-03-01"]
    assert predictions(model, [f'new Date("{m}")' for m in moments], tmp_path) == [1, 1, 1, 2]
