import numpy as np
import pandas as pd

from fewlabels.store import tables


def test_some_rows_of_a_table_wider_than_one_read_come_back_as_written(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "COLUMNS_AT_ONCE", 2)
    numbers = np.arange(tables.GROUP_ROWS + 5)
    frame = pd.DataFrame({"a": numbers, "b": numbers / 2, "a.b": numbers.astype(str), "c": numbers % 2 == 0})
    frame["mixed"] = pd.Series([1, "x"] * len(frame), dtype=object)
    tables.write_table(frame, tmp_path / "rows.parquet")
    positions = np.array([tables.GROUP_ROWS + 2, 7, 0, 7])
    found = tables.read_rows(tmp_path / "rows.parquet", positions)
    pd.testing.assert_frame_equal(found, frame.take(positions).reset_index(drop=True))
