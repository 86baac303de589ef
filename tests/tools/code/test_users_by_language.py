"""Who uses a file or a name, in each language's way of reaching another file."""

import re

import pytest

from support.repos import write


def users(said):
    return re.findall(r"(?m)^  (\S+?):\d+:", said)


@pytest.mark.parametrize(
    ("home", "text", "using", "others"),
    [
        (
            "lib/shop/cart.rb",
            "module Shop\n  class Cart\n  end\nend\n",
            {"a.rb": 'require "shop/cart"', "b.rb": "Shop::Cart.new"},
            {"c.rb": "module Shop\nend"},
        ),
        (
            "src/cart.php",
            "<?php namespace Shop; class Cart {}",
            {"a.php": "<?php require __DIR__ . '/src/cart.php';", "b.php": "<?php use Shop\\Cart;"},
            {"c.php": "<p>Cart</p><?php namespace Shop;"},
        ),
        (
            "Cart.cs",
            "namespace Shop { class Cart {} }",
            {"A.cs": "class A { Cart cart; }"},
            {"B.cs": "namespace Shop { class B {} }"},
        ),
        (
            "Cart.kt",
            "class Cart\n",
            {"A.java": "class A { Cart cart; }", "B.scala": "val b = new Cart"},
            {"C.swift": "let c = Cart()"},
        ),
        (
            "Text.swift",
            "extension String {\n  func slug() {}\n}\n",
            {"A.swift": "a.slug()"},
            {"B.swift": "let b: String"},
        ),
        (
            "lib/cart.sh",
            "add() { :; }",
            {
                "a.sh": '. "$ROOT/lib/cart.sh"',
                "b.sh": "source lib/cart.sh",
                "c.sh": "./lib/cart.sh",
            },
            {"d.sh": "source other/cart.sh; echo cart"},
        ),
        (
            "shop/cart/init.lua",
            "return {}",
            {"a.lua": 'local cart = require "shop.cart"'},
            {"b.lua": 'require("other.cart")'},
        ),
        (
            "src/lib/Cart.svelte",
            "<p>cart</p>",
            {"a.svelte": "<script>import C from '$lib/Cart.svelte'</script>"},
            {"b.svelte": "<p>import C from '$lib/Cart.svelte'</p>"},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and " " not in value else "",
)
def test_the_users_of_a_file(project, code, home, text, using, others):
    write(project, {home: text} | using | others)
    assert sorted(users(code("impact", path=home))) == sorted(using)


def test_components_use_a_name_in_scripts_and_in_markup(project, code):
    using = {
        "a.vue": "<script setup>\nimport { total } from './prices'\n</script>",
        "b.vue": '<template><p :class="{ big: total() > 1 }" /></template>',
        "c.vue": "<style>p { width: v-bind(total) }</style>",
        "d.svelte": "{#each rows as row (row.id)}{total(row)}{/each}",
        "e.svelte": "<p use:total>a</p>",
        "f.svelte": "<p>{$total}</p>",
    }
    prose = {"g.vue": "<template><p id='total'>total</p></template>", "h.svelte": "<p>total</p>"}
    write(project, {"prices.js": "export function total() {}\n"} | using | prose)
    said = code("impact", name="total")
    assert sorted(users(said)) == sorted(using)
    assert "syntax error" not in said and "cannot parse" not in said


def test_shell_functions_are_found_by_their_whole_names(project, code):
    write(project, {"a.sh": "log::info() { :; }\nset-up() { :; }\nlog::info a\nset-up\n"})
    assert "log.info (1):\n  a.sh:3:" in code("references", name="log::info")
    assert "set-up (1):\n  a.sh:4:" in code("references", name="set-up")
