"""Tests that are written as calls, such as `describe` and `it`."""

import pytest

from support.repos import write

SUITE = """\
describe("total", () => {
  function basket() {}
  it("adds up", async () => {
    expect(total(basket())).toBe(/a/.test("a"));
  });
  test.each([1, 2])("takes %i", (n) => {});
});
"""


@pytest.mark.parametrize(
    ("file", "text", "rows"),
    [
        (
            "a.test.ts",
            SUITE,
            [
                'a.test.ts:1-7 describe("total")',
                "  2-2 function basket()",
                '  3-5 it("adds up")',
                '  6-6 test.each([1, 2])("takes %i")',
            ],
        ),
        (
            "a_spec.rb",
            "RSpec.describe Cart do\n  it 'adds up' do\n    a\n  end\nend\n",
            ["a_spec.rb:1-5 RSpec.describe Cart", "  2-4 it 'adds up'"],
        ),
        (
            "a_spec.lua",
            "describe('cart', function()\n  it('adds up', function() end)\nend)\n",
            ["a_spec.lua:1-3 describe('cart')", "  2-2 it('adds up')"],
        ),
        (
            "a_test.exs",
            'describe "cart" do\n  test "adds up", %{a: a} do\n    a\n  end\nend\n',
            ['a_test.exs:1-5 describe "cart"', '  2-4 test "adds up", %{a: a}'],
        ),
    ],
)
def test_the_outline_lists_the_tests_and_a_title_finds_one(project, code, file, text, rows):
    write(project, {file: text})
    assert code("outline").splitlines() == rows
    assert "adds up" in code("symbol", name="adds up").splitlines()[1]


def test_a_title_does_not_compete_with_what_it_tests(project, code):
    write(project, {"a.test.ts": SUITE, "b.ts": "export function total() {}\n"})
    assert code("symbol", name="total").startswith("b.ts:1-1 ")
    assert "Tests (1 file):\n  a.test.ts:4:" in code("impact", name="total")
    assert code("symbol", name="basket").startswith("a.test.ts:2-2 function basket\n")
