import math
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

import treegen
from tests.codegen.models import stump
from treegen.codegen.thresholds import bound
from treegen.ir.features import Feature

TENURE = Feature("tenure", whole=True)
COMPARISONS = {"<=": operator.le, "<": operator.lt, ">": operator.gt, ">=": operator.ge}
BELOW_ROUND_NUMBERS = st.integers(-999, 999).map(lambda n: math.nextafter(n / 10, -math.inf))
THRESHOLDS = st.floats(allow_nan=False, allow_infinity=False) | BELOW_ROUND_NUMBERS


@given(THRESHOLDS, st.booleans())
def test_no_spelling_changes_an_answer(threshold, above):
    symbol, value, _ = bound(TENURE, threshold, above)
    near = [math.nextafter(threshold, -math.inf), threshold, math.nextafter(threshold, math.inf)]
    for x in near:
        assert COMPARISONS[symbol](x, value) == ((x > threshold) == above)


@pytest.mark.parametrize(
    ("threshold", "missing", "line"),
    [
        (math.nextafter(16, 0), 1, "(x.tenure < 16) return 1; // 1.0"),
        (15.5, 1, "(x.tenure <= 15.5) return 1; // 1.0"),
        (
            15.99999952316284,
            1,
            "(x.tenure <= 15.99999952316284) return 1; // x.tenure < 16: 1.0",
        ),
        (
            15.99999952316284,
            0,
            "(x.tenure > 15.99999952316284) return 2; // x.tenure >= 16: 2.0",
        ),
    ],
)
def test_a_whole_number_column_reads_plainly_or_has_a_comment(threshold, missing, line):
    assert f"  if {line}\n" in treegen.emit(stump(TENURE, threshold, missing=missing), "javascript")
