import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loom_tools import Budget, Result
from loom_tools.documents.excerpt import closed_start
from loom_tools.documents.values import json_pieces

ROWS = [{"id": number, "name": f"né {number}"} for number in range(5000)]
SMALL = Budget(800, True, {'"': 1, "\n": 20})

texts = st.builds(
    lambda text, times: text * times, st.text('a"\\\né😀', max_size=4), st.integers(1, 300)
)
values = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(texts, inner, max_size=6),
    max_leaves=20,
)


def shown(value):
    return json.loads(Result(json.dumps(value)).render())


def test_a_list_keeps_whole_items_and_counts_them():
    *kept, mark = shown(ROWS)
    assert kept == ROWS[: len(kept)] and len(kept) > 900
    assert mark == f"[loom] cut after {len(kept):,} of 5,000 items; ask for less"


def test_what_follows_a_long_list_is_kept():
    answer = shown({"rows": ROWS, "more": ROWS, "total": 5000})
    assert answer["total"] == 5000
    assert "of 5,000 items" in answer["rows"][-1] and "of 5,000 items" in answer["more"][-1]


def test_an_object_of_many_keys_keeps_whole_entries():
    whole = {str(row["id"]): row for row in ROWS}
    answer = shown(whole)
    assert answer.pop("[loom]") == f"cut after {len(answer):,} of 5,000 keys; ask for less"
    assert answer == dict(list(whole.items())[: len(answer)])


def test_a_text_that_cannot_fit_alone_says_how_much_of_it_is_there():
    kept, mark = shown({"body": "😀" * 50_000})["body"].split(" [loom] ")
    assert mark == f"cut after {len(kept):,} of 50,000 characters; ask for less"
    assert set(kept) == {"😀"}


def test_numbers_keep_their_spelling():
    said = Result(f"[{', '.join(['0.10000000000000000000001', '1e999'] * 5000)}]").render()
    assert said.startswith("[0.10000000000000000000001, 1e999, ")


def test_json_below_a_heading_stays_json():
    heading, rest = Result(f"Found:\n{json.dumps(ROWS, indent=2)}").render().split("\n", 1)
    assert heading == "Found:" and "of 5,000 items" in json.loads(rest)[-1]


def test_a_series_of_values_is_cut_between_two():
    *kept, mark = map(json.loads, Result("\n".join(map(json.dumps, ROWS))).render().splitlines())
    assert kept == ROWS[: len(kept)] and f"{len(kept):,} of 5,000 values" in mark


@pytest.mark.parametrize(
    "text", ["[info] started\n" * 9000, json.dumps(ROWS)[:-1], "[" * 90_000], ids=range(3)
)
def test_what_only_looks_like_json_is_cut_as_text(text):
    assert Result(text).render().startswith(f"{text[:37_000]}\n[loom] cut after 37,000 of ")


@settings(max_examples=50)
@given(values, st.booleans(), st.sampled_from([None, 2]))
def test_any_json_stays_json_within_the_budget_and_is_whole_or_marked(value, escaped, indent):
    text = json.dumps([value], ensure_ascii=escaped, indent=indent)
    for said in Result(text).render(SMALL), closed_start(json_pieces([value]), SMALL):
        assert SMALL.size(said) <= SMALL.limit
        assert (json.loads(said) == [value]) != ("[loom]" in said)
