"""The example notebook runs in a real kernel, and what it shows is HTML."""

from pathlib import Path

import nbformat
import pandas as pd
from nbclient import NotebookClient

from fewlabels import Project


def test_the_notebook_runs_and_meets_its_goal(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "examples/digits.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    project, batch, status, _ = (each["data"]["text/html"] for each in outputs if "data" in each)
    assert "1,797 rows" in project
    assert "Batch of 10 rows" in batch
    assert "Goal met" in status


def test_users_text_stays_text_in_a_notebook():
    rows = pd.DataFrame({"<script>": [0.5, 0.1, 0.7]}, index=["<script>a", "<script>b", "<script>c"])
    project = Project.create(rows, classes=["<script>", "b"])
    for shown in (project, project.ask(2, by="<script>"), project.status()):
        assert "&lt;script&gt;" in shown._repr_html_()
        assert "<script>" not in shown._repr_html_()
