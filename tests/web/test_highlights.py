"""The page points to a long text's likeliest passages, and takes selected words as evidence."""

import pytest

CLAUSE = "The buyer may audit the books of the seller."
SELECT = """() => {
    const node = document.querySelector("mark.current").firstChild;
    const start = node.data.indexOf("audit the books");
    getSelection().setBaseAndExtent(node, start, node, start + "audit the books".length);
    dispatchEvent(new Event("pointerup"));
}"""


@pytest.fixture
def contracts(make):
    # The emoji count as two characters in JavaScript, and as one in Python.
    filler = [f"Item {n} is shipped 🚚 in box {n % 7} on day {n % 11} <b>by</b> road." for n in range(400)]
    texts = [" ".join([*filler[n : n + 150], CLAUSE, *filler[n + 150 : n + 200]]) for n in range(0, 200, 5)]
    return make(texts, {"yes": "a right to audit the books", "no": ""})


def test_a_key_jumps_to_the_likeliest_passage_and_selected_words_become_evidence(contracts, serve, visit):
    tab = visit(serve(contracts))
    tab.get_by_text("3 likely passages").wait_for()
    tab.keyboard.press("j")
    current = tab.locator("mark.current")
    assert current.text_content() == contracts.passages(tab.row)[0].text
    assert CLAUSE in current.text_content()
    assert 0 < current.bounding_box()["y"] < tab.viewport_size["height"]
    tab.evaluate(SELECT)
    tab.get_by_text("The marked words go with your answer").wait_for()
    row = tab.press("1")
    tab.saved()
    assert contracts.passages(row)[0].text == "audit the books"


def test_the_rows_of_a_random_sample_are_not_highlighted(contracts, serve, visit):
    contracts.tell({0: "yes", 1: "no"})
    (person := serve(contracts)).post("check")
    tab = visit(person)
    tab.get_by_text("This row tests the model").wait_for()
    assert tab.locator("mark").count() == 0
    assert person.post("passages", id=str(tab.row)).json() == []
