"""In a long text one passage decides. The model finds it, shows it, and learns from the words people mark."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from scipy import sparse
from scipy.special import expit, logsumexp

import fewlabels
from fewlabels import InputError, Project
from fewlabels.cli import main
from fewlabels.learning.passages import minimize_columns
from fewlabels.pool.passages import Passages, pack
from fewlabels.project import passages
from fewlabels.web.cards import CardMaker

CLAUSE = "The buyer may inspect and audit the books of the seller."
DESCRIBED = {"yes": "a right to audit the books", "no": ""}


def contracts(n=45, sentences=110):
    """Every third has the clause somewhere among sentences of made-up words."""
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("bdgklmnoaeiu"), 6)) for _ in range(400)]
    texts = []
    for number in range(n):
        lines = [" ".join(random.choice(words, 10)) + "." for _ in range(sentences)]
        lines.insert(random.integers(20, sentences), CLAUSE if number % 3 == 0 else "")
        texts.append(" ".join(lines))
    return texts


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "contracts").mkdir()
    for number, text in enumerate(contracts()):
        (tmp_path / f"contracts/{number:02}.txt").write_text(text, "utf-8")
    return tmp_path / "contracts"


def truth(numbers):
    return {f"{number:02}.txt": "no" if number % 3 else "yes" for number in numbers}


def test_packed_passages_unpack_to_the_same_and_pool_by_log_sum_exp():
    features = sparse.random(9, 7, 0.6, "csr", np.float32, rng=1).tolil()
    features[:, 0], features[1] = 1, 0
    unpacked = Passages.unpack(pack(features.tocsr(), [3, 0, 2, 4]))
    assert unpacked.counts.tolist() == [3, 1, 2, 4]
    np.testing.assert_array_equal(unpacked.features.toarray(), np.insert(features.toarray(), 3, 0, axis=0))
    scores = np.random.default_rng(0).normal(0, 300, (10, 2))
    expected = [logsumexp(row, axis=0) for row in np.split(scores, [3, 4, 6])]
    np.testing.assert_allclose(unpacked.soft_maximum(scores)[0], expected)


def test_each_column_is_minimized_as_logistic_regression_alone_would_be():
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    rows, targets = random.normal(0, 4, (60, 8)), random.random((60, 3)) < [0.1, 0.5, 0.7]

    def loss_and_gradient(weights):
        logits = rows @ weights
        loss = (np.logaddexp(0, logits) - targets * logits).sum(axis=0) + (weights**2).sum(axis=0) / 2
        return loss, rows.T @ (expit(logits) - targets) + weights

    alone = [LogisticRegression(fit_intercept=False, tol=1e-9).fit(rows, each).coef_[0] for each in targets.T]
    np.testing.assert_allclose(minimize_columns(loss_and_gradient, np.zeros((8, 3)), 20).T, alone, atol=1e-3)


def test_a_description_finds_the_passage_before_any_label(folder):
    project = Project.create(folder, classes=DESCRIBED, encoder="words")
    best, *others = project.passages("03.txt")
    assert CLAUSE in best.text
    assert best.text == (folder / "03.txt").read_text("utf-8")[best.start : best.end]
    assert (best.label, len(others)) == ("yes", 2)
    assert best.score > others[0].score >= others[1].score


def test_the_description_of_a_find_goal_finds_the_passage_and_the_documents(folder):
    goal = {"kind": "find", "label": "yes", "description": DESCRIBED["yes"]}
    project = Project.create(folder, classes=["yes", "no"], encoder="words", goal=goal)
    assert CLAUSE in project.passages("03.txt")[0].text
    assert {truth(range(45))[row] for row in project.ask(5).ids} == {"yes"}


def test_labels_alone_teach_the_passage_and_a_saved_model_keeps_it(folder, tmp_path):
    project = Project.create(folder, encoder="words", labels=truth(range(27)))
    assert project.predict()["label"].to_dict() == truth(range(45))
    assert CLAUSE in project.passages("42.txt")[0].text
    project.model().save(tmp_path / "model")
    (folder / "scan.pdf").write_bytes(b"%PDF")
    with pytest.warns(UserWarning, match="'scan.pdf' is damaged"):
        predicted = fewlabels.load_model(tmp_path / "model").predict_frame(folder)
    assert predicted["label"].dropna().to_dict() == truth(range(45))
    assert predicted.loc["scan.pdf", ["label", "confidence", "label_source"]].dropna().to_dict() == {
        "label_source": "unreadable"
    }
    own = project.guess(list(truth(range(45))))["confidence"]
    np.testing.assert_allclose(predicted["confidence"].dropna(), own, atol=1e-3)


def test_one_mark_teaches_the_passage_until_its_answer_is_undone(folder):
    project = Project.create(folder, classes=["yes", "no"], encoder="words")

    def n_found():
        return sum(CLAUSE in project.passages(row)[0].text for row in truth(range(3, 45, 3)))

    project.tell(truth([1, 2, 4, 5]))
    project.tell(truth([0]), evidence={"00.txt": "INSPECT and\naudit the books"})
    assert project.passages("00.txt")[0].text == "inspect and audit the books"
    assert n_found() == 14
    project.undo()
    project.tell(truth([0]))
    assert project.passages("00.txt")[0].score < 1


@pytest.mark.parametrize(
    ("evidence", "reason"),
    [
        ({"00.txt": "not there"}, "lacks 'not there'"),
        ({"03.txt": CLAUSE}, "no answer"),
        ({"00.txt": 7}, "a text"),
    ],
)
def test_evidence_that_does_not_fit_stores_nothing(folder, evidence, reason):
    project = Project.create(folder, encoder="words", prepare=False)
    with pytest.raises(InputError, match=reason):
        project.tell(truth([0]), evidence=evidence)
    assert project.status().labelled == 0


def test_each_question_has_its_own_passages_and_evidence(folder):
    (folder / "03.txt").write_text("Either party may terminate on notice. " + contracts()[3], "utf-8")
    (folder / "04.txt").write_text("Either party may terminate on notice. " + contracts()[4], "utf-8")
    questions = {
        "audit": {"classes": DESCRIBED},
        "end": {"classes": {"yes": "may terminate on notice", "no": ""}},
    }
    project = Project.create(folder, questions=questions, encoder="words")
    first, second, *_ = project.highlights("03.txt")
    assert (CLAUSE in first.text, "terminate" in second.text) == (True, True)
    project.tell({"03.txt": {"audit": "yes", "end": "yes"}}, evidence={"03.txt": {"end": "may terminate"}})
    exported = project.export().set_index("row_id").loc["03.txt"]
    assert (exported["end_deciding_passage"], CLAUSE in exported["audit_deciding_passage"]) == (
        "may terminate",
        True,
    )


def test_a_batch_holds_passages_but_a_random_sample_sends_people_to_the_document(folder, tmp_path):
    project = Project.create(folder, classes=DESCRIBED, encoder="words", labels=truth(range(6)))
    checked = project.check(10, out=tmp_path / "check.csv").ids
    project.ask(29, out=tmp_path / "batch.csv")
    batch, check = (pd.read_csv(tmp_path / name, index_col="document") for name in ("batch.csv", "check.csv"))
    assert batch["document_text"].str.len().max() < 2_000
    assert {
        row: "yes" if CLAUSE in text else "no" for row, text in batch["document_text"].items()
    }.items() <= truth(range(45)).items()
    assert check["document_text"].str.endswith("judge all of it.]").all()
    assert not check["document_text"].str.contains("audit").any()
    assert not any(project.highlights(row) for row in checked)


def test_the_export_has_the_deciding_passage_and_its_page(folder, tmp_path):
    for name, pages in {"deal.pdf": (contracts()[1][:490], CLAUSE), "note.pdf": (CLAUSE,)}.items():
        with PdfPages(folder / name) as pdf:
            for text in pages:
                (figure := Figure()).text(0, 0.5, text, size=1)
                pdf.savefig(figure)
    labels = truth(range(27)) | {"deal.pdf": "yes", "note.pdf": "yes"}
    project = Project.create(folder, tmp_path / "p", DESCRIBED, encoder="words", labels=labels)
    project.export(tmp_path / "labels.csv")
    exported = pd.read_csv(tmp_path / "labels.csv", index_col="document")
    assert "document_text" not in exported
    assert exported["deciding_passage"].str.contains(CLAUSE, na=False).equals(exported["label"] == "yes")
    assert exported["deciding_page"].dropna().to_dict() == {"deal.pdf": 2, "note.pdf": 1}
    roles = {name: role for name, role, _ in Project.create(tmp_path / "labels.csv", encoder="words").columns}
    assert (roles["deciding_passage"], roles["document_text"]) == ("left out", "text")
    printed = CliRunner().invoke(main, ["passages", "deal.pdf", "--project", str(tmp_path / "p")]).output
    assert "page 2" in printed and CLAUSE in printed


def test_a_prompt_gets_the_start_and_the_best_passages_of_a_long_text():
    texts = contracts(sentences=400)
    project = Project.create(texts, classes=DESCRIBED, encoder="words")
    rows = {at: {"text": texts[at]} for at in range(0, 45, 3)}
    for at, cells in passages.for_prompt(project._models, rows, 2_000).items():
        assert cells["text"].startswith(texts[at][:100]) and CLAUSE in cells["text"]
        assert len(cells["text"]) <= 2_000


def test_a_number_is_learnt_from_the_passage_that_raises_it():
    values = [10.0 * (at % 3 == 0) + at % 2 for at in range(45)]
    project = Project.create(
        contracts(), regression=True, encoder="words", labels=dict(enumerate(values[:30]))
    )
    assert np.abs(project.predict()["label"] - values)[30:].mean() < 2.5


def test_a_sentence_in_the_middle_of_a_letter_decides_by_its_meaning(minilm):
    random = np.random.default_rng(0)
    things = ["invoice", "parcel", "meeting", "report", "order", "form"]
    filler = [f"The {thing} was sent on {day}." for thing in things for day in ("Monday", "Friday", "time")]
    subjects = {
        "a": ["dog", "cat", "horse", "rabbit", "puppy", "kitten"],
        "b": ["violin", "piano", "flute", "cello", "guitar", "trumpet"],
    }
    labels, deciding = zip(
        *(
            (name, f"She loves her {each[at]}.")
            for at in range(6)
            for _ in range(2)
            for name, each in subjects.items()
        ),
        strict=True,
    )
    texts = [" ".join([*random.choice(filler, 10), each, *random.choice(filler, 10)]) for each in deciding]
    project = Project.create(texts, labels=dict(enumerate(labels[:16])))
    assert project.predict()["label"].tolist() == list(labels)
    assert [project.passages(at, 1)[0].text for at in (20, 21)] == list(deciding[20:22])


def test_several_classes_are_found_in_a_script_without_spaces():
    random = np.random.default_rng(0)
    signs = [chr(code) for code in range(0x4E00, 0x4E80)]
    clauses = {"audit": "买方有权审计卖方账簿。", "notice": "终止合同须提前通知。"}
    labels, texts = [[name for at, name in enumerate(clauses) if n % (at + 2) == 0] for n in range(40)], []
    for names in labels:
        lines = ["".join(random.choice(signs, 20)) + "。" for _ in range(80)]
        texts.append("".join(random.permutation([*lines, *(clauses[name] for name in names)])))
    known, classes = dict(enumerate(labels[:12])), {"audit": "审计账簿", "notice": "提前通知"}
    project = Project.create(texts, classes=classes, labels=known, multi_label=True, encoder="words")
    assert project.predict()["label"].map(list).tolist() == labels
    assert clauses["notice"] in project.passages(39)[0].text


def test_a_description_alone_gives_no_confident_label(folder):
    with pytest.warns(UserWarning, match="nobody has checked"):
        predicted = Project.create(folder, classes=DESCRIBED, encoder="words").predict()
    assert predicted["confidence"].max() < 0.75


def test_a_batch_and_the_page_say_that_a_document_could_not_be_read(tmp_path):
    (folder := tmp_path / "letters").mkdir()
    (folder / "a.txt").write_text(CLAUSE, "utf-8")
    (folder / "b.doc").write_bytes(b"old")
    project = Project.create(folder, tmp_path / "p", DESCRIBED, encoder="words")
    assert CardMaker(project, None).cards(["b.doc"])[0].texts == [("document_text", passages.NO_TEXT)]
    CliRunner().invoke(main, ["next", "--out", str(tmp_path / "b.csv"), "--project", str(tmp_path / "p")])
    batch = pd.read_csv(tmp_path / "b.csv", index_col="document")
    assert batch["document_text"].to_dict() == {"a.txt": CLAUSE, "b.doc": passages.NO_TEXT}
    batch.assign(label=["yes" if name == "a.txt" else "no" for name in batch.index]).to_csv(
        tmp_path / "b.csv"
    )
    CliRunner().invoke(main, ["add", str(tmp_path / "b.csv"), "--project", str(tmp_path / "p")])
    assert project.labels().to_dict() == {"a.txt": "yes", "b.doc": "no"}


def test_an_unreadable_document_is_neither_doubted_nor_counted_as_labelled(folder, tmp_path):
    for name in ("scan.pdf", "torn.pdf", "worn.pdf"):
        (folder / name).write_bytes(name.encode())
    project = Project.create(folder, tmp_path / "p", DESCRIBED, encoder="words")
    project.tell(truth(range(40)) | {"scan.pdf": "yes", "04.txt": "yes"})
    status = project.status()
    assert [each.id for each in status.doubted] == ["04.txt"]
    assert status.unreadable == ["torn.pdf", "worn.pdf"]
    assert "gives no label: torn.pdf, worn.pdf" in str(status)
    said = CliRunner().invoke(main, ["export", "-p", str(project.path), "-o", str(tmp_path / "out.csv")])
    assert "41 answered, 5 labelled by the model, 2 unreadable" in said.output


def test_the_page_joins_the_wrapped_lines_of_a_pdf_and_moves_no_character():
    lines = [
        "1. Audit",
        "The buyer may inspect and audit the",
        "books of the seller, once a year.",
        "2. Term\f",
    ]
    texts = ["\n".join(lines), "\n".join(lines)[:-1]]
    project = Project.create(pd.DataFrame({"text": texts}), roles={"text": "text"}, encoder="words")
    pdf, plain = (card.texts[0][1] for card in CardMaker(project, None).cards([0, 1]))
    assert (pdf, plain) == (texts[0].replace("the\nbooks", "the books"), texts[1])


def test_a_text_that_starts_with_a_bracket_is_not_shown_as_a_chat(folder):
    (folder / "00.txt").write_text(contract := f"[LOGO] Acme\n\n[1] {CLAUSE}", "utf-8")
    tickets = pd.DataFrame({"text": [ticket := "[URGENT] The app crashes", "The bill is wrong"]})
    for data, roles, id_, text in (
        (folder, None, "00.txt", contract),
        (tickets, {"text": "text"}, 0, ticket),
    ):
        (card,) = CardMaker(Project.create(data, roles=roles, encoder="words"), None).cards([id_])
        assert (card.texts[0][1], card.chats) == (text, {})
