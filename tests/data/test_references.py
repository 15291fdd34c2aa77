import pandas as pd
import pytest
from PIL import Image

from fewlabels import InputError
from fewlabels.data import load_dataset
from fewlabels.data.files import read_table
from fewlabels.data.files.references import write_ris

RIS = """TY  - JOUR
TI  - Sleep and memory
  in older adults
AU  - Müller, A.
AU  - Li, B.
PY  - 2010///
AB  - We tested 40 people.
AB  - They slept.
KW  - sleep
memory
DO  - 10.1/x
ZZ  - a field of one database
ER  -

TY  - CONF
T1  - A second study
N2  - Nothing was found.
ER  -
"""
WEB_OF_SCIENCE = """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Müller, A.
   Li, B.
TI Sleep and memory
   in older adults
DE sleep;
   memory
AB We tested 40 people. They slept.
PY 2010
DI 10.1/x
ER

PT C
TI A second study
AB Nothing was found.
ER

EF"""
TABBED = """PT\tAU\tTI\tSO\tDE\tAB\tPY\tDI
J\tMüller, A.; Li, B.\tSleep and memory in older adults\t\tsleep; memory\tWe tested 40 people. They slept.\t2010\t10.1/x
C\t\tA second study\t\t\tNothing was found.\t\t
"""  # noqa: E501
PUBMED = """PMID- 1
DP  - 2010 Mar
TI  - Sleep and memory
      in older adults
LID - 10.1/x [doi]
AB  - We tested 40 people. They slept.
AU  - Müller, A.
AU  - Li, B.
MH  - sleep
OT  - memory

PMID- 2
TI  - A second study
AB  - Nothing was found.
"""
EXPECTED = {
    "title": ["Sleep and memory in older adults", "A second study"],
    "abstract": ["We tested 40 people. They slept.", "Nothing was found."],
    "authors": ["Müller, A.; Li, B.", ""],
    "year": ["2010", ""],
    "keywords": ["sleep; memory", ""],
    "doi": ["10.1/x", ""],
}
FORMS = {
    "a.ris": RIS,
    "windows.txt": RIS.replace("\n", "\r\n").encode("utf-8-sig"),
    "unclosed.ris": RIS.replace("ER  -\n", ""),
    "numbered.txt": "Provider: a database\n\n1.\n" + RIS.replace("\n\n", "\n\n2.\n"),
    "savedrecs.txt": WEB_OF_SCIENCE,
    "tabbed.txt": TABBED.encode("utf-16"),
    "pubmed.nbib": PUBMED,
}


@pytest.mark.parametrize("name", FORMS)
def test_each_record_is_a_row_of_which_the_title_and_abstract_are_features(saved, name):
    dataset = load_dataset(saved(FORMS[name], name))
    assert dataset.table[list(EXPECTED)].to_dict("list") == EXPECTED
    assert [each.name for each in dataset.columns if each.role != "left out"] == ["title", "abstract"]


def test_a_folder_of_exports_is_one_table(saved, tmp_path):
    for name in ("a.ris", "savedrecs.txt"):
        saved(FORMS[name], name)
    saved("how we searched", "notes.txt")
    Image.new("RGB", (4, 4)).save(tmp_path / "flow chart.png")
    dataset = load_dataset(tmp_path)
    assert (dataset.table["title"].tolist(), "notes.txt" in dataset.notes[0]) == (EXPECTED["title"] * 2, True)


def test_records_go_back_whole_with_their_labels(saved, tmp_path):
    rispy = pytest.importorskip("rispy")
    table = read_table(saved(RIS, "a.ris"))
    labelled = table.assign(
        row_id=[0, 1], label=["include", "out\nTY  - X"], label_source=["person", "model"]
    )
    write_ris(labelled, tmp_path / "out.ris")
    first, second = rispy.load(tmp_path / "out.ris", encoding="utf-8")
    assert first["keywords"] == ["sleep", "memory", "fewlabels: include"]
    assert first["unknown_tag"] == {"ZZ": ["a field of one database"]}
    assert second["keywords"] == ["fewlabels guess: out TY - X"]
    again = load_dataset(tmp_path / "out.ris")
    assert (again.labels, again.table["ris"].tolist()) == ({0: "include"}, table["ris"].tolist())


def test_any_table_with_titles_can_be_written(tmp_path):
    write_ris(pd.DataFrame(EXPECTED).rename(columns=str.title), tmp_path / "out.ris")
    assert read_table(tmp_path / "out.ris")[list(EXPECTED)].to_dict("list") == EXPECTED
    with pytest.raises(InputError, match="no title"):
        write_ris(pd.DataFrame({"text": ["a"]}), tmp_path / "other.ris")


def test_decisions_from_asreview_are_offered(saved):
    path = saved(RIS.replace("DO  -", "N1  - ASReview_relevant\nDO  -"), "a.ris")
    assert load_dataset(path, label_column="asreview_label").labels == {0: "relevant"}


def test_a_table_that_holds_records_stays_a_table(saved):
    table = read_table(saved(RIS, "a.ris"))
    assert read_table(saved(table.to_csv(index=False))).to_dict() == table.to_dict()


def test_a_field_before_the_type_belongs_to_the_record_that_follows(saved):
    path = saved(
        "".join(f"TI  - Study {at}\nTY  - JOUR\nAB  - On {at}\nER  - \n\n" for at in range(3)), "a.ris"
    )
    assert read_table(path)[["title", "abstract"]].to_numpy().tolist() == [
        [f"Study {at}", f"On {at}"] for at in range(3)
    ]


@pytest.mark.parametrize(
    "record", ["%0 Journal Article\n%T A study\n\n", "@article{a,\ntitle={A study}\n}\n"]
)
def test_other_references_in_a_text_file_are_refused(saved, record):
    with pytest.raises(InputError, match="as RIS"):
        read_table(saved(record * 5, "a.txt"))


def test_a_record_with_no_type_is_not_merged_into_the_next(saved):
    path = saved(RIS + "TI  - Untyped\nER  -\n\n" + RIS, "a.ris")
    assert read_table(path)["title"].tolist() == [*EXPECTED["title"], "Untyped", *EXPECTED["title"]]
