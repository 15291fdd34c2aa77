"""Files of classes and of questions, as people save them."""

import json

import pytest

from fewlabels.cli.init import read_questions
from fewlabels.project.exchange.class_files import read_classes

CLASSES = {"billing": "Charges, and refunds", "bug": "It is broken", "other": "All the rest"}
LINES = [f'{name},"{description}"' for name, description in CLASSES.items()]
FILES = {
    "plain.csv": LINES,
    "headed.csv": ["Class,Description", *LINES],
    "titled.csv": ["Codebook", "Exported: today", "", "class,description", *LINES],
    "own_heading.csv": ["Theme,Definition", *LINES],
    "reversed.csv": ["description,class", *(f'"{text}",{name}' for name, text in CLASSES.items())],
    "more_columns.csv": ["no,class,description,remarks", *(f"7,{line},checked" for line in LINES)],
    "no_break_spaces.txt": [f"{name}:\N{NO-BREAK SPACE}{text}" for name, text in CLASSES.items()],
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_of_classes_gives_names_and_descriptions_in_any_layout(name, tmp_path):
    (tmp_path / name).write_text("\n".join(FILES[name]), "utf-8")
    assert read_classes(tmp_path / name) == CLASSES


def test_a_class_may_be_named_like_a_heading(tmp_path):
    (path := tmp_path / "classes.txt").write_text("abbreviation\ndescription\nname\n", "utf-8")
    assert list(read_classes(path)) == ["abbreviation", "description", "name"]


def test_a_file_of_questions_may_be_saved_by_powershell(tmp_path):
    questions = {"thème": {"classes": ["café", "thé"]}}
    (path := tmp_path / "questions.json").write_text(json.dumps(questions, ensure_ascii=False), "utf-16")
    assert read_questions(path) == questions
