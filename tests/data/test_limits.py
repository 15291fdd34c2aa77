"""Small files that would take all the memory or time are refused, under a cap on both."""

import gzip
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import xlsxwriter

from fewlabels import InputError, select

CAPPED_READER = """
import json, resource, sys
from fewlabels import InputError
from fewlabels.data import load_dataset
import sklearn.datasets
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for path in sys.argv[1:]:
    try:
        print(json.dumps(f"read {len(load_dataset(path))} rows"), flush=True)
    except InputError as error:
        print(json.dumps(str(error)), flush=True)
"""


def far_corner(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", "y")


def unplaced_cells(path):
    """One long row and one long column, whose cells leave out their references."""
    cell = "<c><v>1</v></c>"
    rows = f"<row>{cell * 16_000}</row>" + f"<row>{cell}</row>" * 100_000
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")


def shared_text(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet().write_column(0, 0, ["x" * 32_000] * 20_000)


def swollen_archive(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(110_000_000))


def write(content):
    return lambda path: path.write_bytes(content())


CASES = {
    "bomb.csv.gz": (write(lambda: gzip.compress(b"0" * 10_000_000) * 500), "unpacked bytes"),
    "bomb.xlsx": (swollen_archive, "unpacked bytes"),
    "bomb.npz": (swollen_archive, "unpacked bytes"),
    "shared.xlsx": (shared_text, "unpacked bytes"),
    "corner.xlsx": (far_corner, "cells, blank ones included"),
    "unplaced.xlsx": (unplaced_cells, "cells, blank ones included"),
    "cell.csv": (write(lambda: b"id,text\n1," + b"x" * 10_000_001), "bytes in a cell"),
    "cell.jsonl": (write(lambda: b'{"text": "' + b"x" * 10_000_001 + b'"}'), "bytes in a cell"),
    "wide.csv": (write(lambda: (b"1," * 500_000 + b"\n") * 3), "20,000 columns"),
    "ragged.csv": (
        write(lambda: b"id" + b",c" * 19_000 + b"\n1" + b",2" * 19_000 + b"\n3" * 50_000),
        "cells, blank",
    ),
    "keys.jsonl": (write(lambda: b"".join(b'{"k%d": 1}\n' % at for at in range(19_000))), "cells, blank"),
    "deep.jsonl": (write(lambda: b'{"a":' * 60 + b"1" + b"}" * 60), "levels of nesting"),
    "deeper.jsonl": (write(lambda: b"[" * 1_000_000), "levels of nesting"),
    "gap.svm": (write(lambda: b"1 2000000000:1\n"), "sparse columns"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    pytest.importorskip("resource")
    folder = tmp_path_factory.mktemp("limits")
    for name, (make, _) in CASES.items():
        make(folder / name)
    command = [sys.executable, "-c", CAPPED_READER, *(str(folder / name) for name in CASES)]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run(command, capture_output=True, text=True, env=one_thread)
    return dict.fromkeys(CASES, run.stderr) | dict(
        zip(CASES, map(json.loads, run.stdout.splitlines()), strict=False)
    )


@pytest.mark.parametrize("name", CASES)
def test_past_a_limit_the_refusal_names_it(outcomes, name):
    assert "is over the limit" in outcomes[name]
    assert CASES[name][1] in outcomes[name]


def test_a_batch_past_the_limit_is_refused_unless_fewer_rows_are_left():
    rows = np.arange(100_001.0)[:, None]
    with pytest.raises(InputError, match="100,000"):
        select(rows, n=len(rows))
    assert len(select(rows[:3], n=len(rows)).ids) == 3
    assert select(rows[:3], n=len(rows), pending=range(3)).ids == []
