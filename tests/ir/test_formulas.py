"""The one copy of the output stage's arithmetic, against SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy import special
from sklearn.isotonic import IsotonicRegression

from treegen.ir.formulas import evaluate, formulas_of, winners
from treegen.ir.output import Average, Curve, Interpolate, Link, OutputStage, Select, Threshold

SCORES = np.array([[-800.0, 0.5, 2.0], [3.0, 3.0, -1e-9], [0.0, 750.0, 1.0]])


def through(*steps, scores=SCORES):
    return evaluate(formulas_of(OutputStage(steps), scores.shape[1]), scores)


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("sigmoid", special.expit),
        ("softmax", lambda x: special.softmax(x, axis=1)),
        ("softplus", lambda x: np.logaddexp(0, x)),
        ("expm1", special.expm1),
        ("step", lambda x: np.heaviside(x, 0)),
        ("signed_square", lambda x: np.sign(x) * np.square(x)),
    ],
)
def test_links(link, expected):
    assert through(Link(link)) == pytest.approx(expected(SCORES), rel=1e-14, abs=1e-15)


def test_logit():
    shares = np.array([[1e-9, 0.3, 0.5, 0.999]])
    assert through(Link("logit"), scores=shares) == pytest.approx(special.logit(shares), rel=1e-12)


def test_a_curve_is_an_isotonic_calibration():
    random = np.random.default_rng(0)
    x = random.random(80)
    fitted = IsotonicRegression(out_of_bounds="clip").fit(x, random.random(80) < x)
    curve = Curve(tuple(fitted.X_thresholds_), tuple(fitted.y_thresholds_))
    scores = np.linspace(-1, 2, 200)[:, None]
    assert through(Interpolate((curve,)), scores=scores)[:, 0] == pytest.approx(
        fitted.predict(scores)
    )


def test_an_average_weighs_its_members():
    mean = through(Average(((Select((0,)),), (Select((2,)),)), (1.0, 3.0)))
    assert mean[:, 0] == pytest.approx(np.average(SCORES[:, [0, 2]], axis=1, weights=[1, 3]))


@pytest.mark.parametrize(("inclusive", "expected"), [(False, [2, 0, 1]), (True, [2, 1, 1])])
def test_below_a_threshold_the_best_other_class_wins(inclusive, expected):
    stage = OutputStage(threshold=Threshold(3.0, inclusive, positive=1))
    assert winners(stage, SCORES).tolist() == expected
