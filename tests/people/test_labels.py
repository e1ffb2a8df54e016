import numpy as np
import pandas as pd
import pytest

import rankkern
from rankkern.errors import DataError
from rankkern.people.labels import as_labels

NAMES, NUMBERS = np.array(["u", "v", "w"], dtype=object), np.array(["1", "2", "3"], dtype=object)


@pytest.mark.parametrize(
    ("ids", "index", "expected"),
    [
        (NAMES, ["w", "u", "v"], "bca"),
        (NUMBERS, pd.Index([3, 1, 2], name="id"), "bca"),
        (np.array(["10", "20", "30"]), [30.0, 10.0, 20.0], "bca"),
        (NAMES[[0, 0, 2, 1]], ["w", "u", "v"], "bbac"),  # counted rows, repeated
        (NAMES[:2], ["w", "u", "v"], "bc"),  # a row was skipped
        (NAMES, [2, 0, 1], "abc"),
        (NUMBERS, [2, 0, 1], "abc"),
        (NUMBERS, [1, 2, 3], "abc"),
    ],
)
def test_a_series_is_aligned_by_id_if_its_index_holds_the_ids(ids, index, expected):
    assert "".join(as_labels(pd.Series(list("abc"), index), ids, "y")) == expected


@pytest.mark.parametrize(
    ("ids", "index"),
    [(NUMBERS, [3, 1, 2]), (np.array(["2", "0", "1"]), range(3)), (NAMES[[0, 0, 1]], list("vuu"))],
)
def test_an_index_that_could_be_either_is_refused(ids, index):
    with pytest.raises(DataError, match="to_numpy"):
        as_labels(pd.Series(list("abc"), index), ids, "y")


def test_cells_become_text_in_one_way():
    cells = iter([1.0, " x ", None, np.nan, pd.NA, pd.NaT, True])
    assert as_labels(cells, 7, "y").tolist() == ["1", "x", "", "", "", "", "True"]
    with pytest.raises(DataError, match="y has 2 values, but there are 3 rankings"):
        as_labels([1, 2], NAMES, "y")


def test_a_sorted_series_changes_no_result():
    frame = pd.DataFrame({"id": [f"p{at}" for at in range(40)], "y": ["l", "r"] * 20})
    frame["ranking"] = np.where(frame["y"] == "l", "a > b > c", "c > b > a")
    data, labels = rankkern.read(frame, label="y"), frame.set_index("id")["y"].sort_values()
    assert rankkern.compare(data, labels, kernel="kendall").p_value == 0.001
    assert rankkern.evaluate(data, labels, kernel="kendall", penalty=1).best.mean == 1
