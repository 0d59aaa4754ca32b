import pandas as pd
import pytest

import treegen


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        ([False, True], [True, "True", "true", "TRUE"]),
        ([0, 1], [1, 1.0, "1", "1.0"]),
        (["no", "yes"], ["yes"]),
    ],
)
def test_a_class_may_be_named_by_its_text(classes, names):
    frame = pd.DataFrame({"x": range(40), "y": [classes[x > 25] for x in range(40)]})
    for name in names:
        assert treegen.learn(frame, "y", positive=name).ensemble.provenance.positive == 1
    for name in "maybe", 2, [1]:
        with pytest.raises(treegen.TreegenError, match="but the classes are"):
            treegen.learn(frame, "y", positive=name)
