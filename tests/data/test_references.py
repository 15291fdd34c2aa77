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
BIBTEX = r"""% Exported from a database
@string{name = "A journal"}
@ARTICLE{same,
  author = {M{\"u}ller, A. and
            Li, B.},
  Title = {{Sleep} and memory in older adults},
  journal = name, year = 2010,
  abstract = "We tested 40 people. They slept.",
  keywords = {sleep; memory}, doi = {10.1/x}
}
@inproceedings{same, title = {A second study}, abstract = {Nothing was found.}}
"""
ENDNOTE = """%0 Journal Article
%A Müller, A.
%A Li, B.
%D 2010
%T Sleep and memory in older adults
%K sleep
memory
%X We tested 40 people.
They slept.
%R 10.1/x

%0 Conference Paper
%T A second study
%X Nothing was found.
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
    "squeezed.ris": RIS.replace("  - ", " - ").replace("ZZ - a field of one database\n", ""),
    "a.bib": BIBTEX,
    "bibtex.txt": BIBTEX,
    "a.enw": ENDNOTE,
    "endnote.txt": ENDNOTE,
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
    ("name", "record", "kind"),
    [
        ("a.txt", "Record #1 of 5\nID: CN-1\nAU: Li B\nTI: A study\n\n", "Cochrane"),
        ("a.ris", "RT Journal Article\nSR Electronic\nT1 A study\n\n", "RefWorks"),
        ("a.txt", "<1>\nAuthors\n  Li B\nTitle\n  A study\n\n", "Ovid"),
        ("a.txt", "1: Li B. A study. Sleep. 2010;1:2. PMID: 123.\n\n", "PubMed"),
        ("a.txt", "Title: A study\nYear: 2010\nAbstract: On sleep.\n\n", "tagged"),
        ("a.xml", "<xml><records><record/></records></xml>", "xml"),
        ("a.txt", '<?xml version="1.0"?><records/>', "XML"),
    ],
)
def test_references_in_an_unread_format_are_refused_by_its_name(saved, name, record, kind):
    with pytest.raises(InputError, match=f"{kind}.* as RIS"):
        read_table(saved(record * 5, name))


def test_a_percent_sign_does_not_end_a_bibtex_abstract(saved):
    path = saved(r"@article{a, title={T}, abstract={Caf\'e use fell 35% in R&D, or 5\%.}}", "a.bib")
    assert read_table(path)["abstract"][0] == "Café use fell 35% in R&D, or 5%."


def test_a_broken_bibtex_entry_is_refused_with_its_line(saved):
    with pytest.raises(InputError, match=r"line 2 of a\.bib"):
        read_table(saved("@article{a, title={A}}\n@article{b, title={B\n@article{c, title={C}}\n", "a.bib"))


@pytest.mark.parametrize(("gap", "word"), [("  ", "HF"), ("  ", "AD"), (" ", "HF")])
def test_a_wrapped_line_that_looks_like_a_tag_stays_in_the_abstract(saved, gap, word):
    record = f"TY~- JOUR\nTI~- T\nAB~- Terms:\n{word} - a disease\nL3~- 10.1234/x\nER~-\n".replace("~", gap)
    row = read_table(saved(record, "a.ris")).iloc[0]
    assert (row["abstract"], row["doi"]) == (f"Terms: {word} - a disease", "10.1234/x")


@pytest.mark.parametrize(
    "names",
    [
        ["Title", "Abstract Note", "Author", "Publication Year", "Manual Tags", "DOI"],
        ["Article Title", "Abstract", "Authors", "Published Year", "Author Keywords", "DOI"],
    ],
)
def test_a_reference_managers_table_loses_nothing_as_ris(tmp_path, names):
    table = pd.DataFrame(EXPECTED).set_axis(names, axis="columns").assign(Shelf="B4")
    write_ris(table, tmp_path / "out.ris")
    again = read_table(tmp_path / "out.ris")
    assert again[list(EXPECTED)].to_dict("list") == EXPECTED
    assert "N1  - Shelf: B4" in again["ris"][1]


def test_a_record_with_no_type_is_not_merged_into_the_next(saved):
    path = saved(RIS + "TI  - Untyped\nER  -\n\n" + RIS, "a.ris")
    assert read_table(path)["title"].tolist() == [*EXPECTED["title"], "Untyped", *EXPECTED["title"]]
