"""Random patterns and file contents, made of the pieces that a search is likeliest to get wrong."""

WORDS = [
    *("abc", "ABC", "ab", "a", "b", "c", "kss", "\u212a\u017fS", "été", "ÉTÉ", "İ\u0131i", "aaaa"),
    *("σςΣ", "ßẞµ", "日本語", "𐐀𐐨", '"', " ", "-", "]", "{", "}", "{,2}", "{01}", "\r", "\0"),
    *("\ufffd", "\uffff", "\ufeff", "\udcff", ":", "\t"),
]
SYNTAX = [
    *(".", "^", "$", r"\b", r"\B", r"\A", r"\z", r"\w", r"\W", r"\s", r"\pL", r"\p{Greek}", r"\C"),
    *("(?i)", "(?-i)", "(?s)", "(?U)", r"\Q\E", r"\Qab\E", r"\Qa|(\E", r"\Q", r"\x61", r"\141"),
    *(r"\x{212a}", r"\x{dcff}", r"\x00", r"\r", r"\t", r"\-", r"\{", "[ab]", "[^a]", "[a-c]"),
    *("[]a]", "[éK]", "[a-]", "[[:alpha:]]", "[+-[:alpha:]|b]", r"[\]a]", "[(|]", "|"),
]
REPEATS = ["?", "*", "+", "??", "+?", "{0}", "{2}", "{4}", "{0,1}", "{1,2}", "{2,}", "{2}?"]


def some_pattern(rng, depth=0):
    pieces = []
    for _ in range(rng.randint(1, 3)):
        roll = rng.random()
        if roll < 0.2 and depth < 3:
            branches = [some_pattern(rng, depth + 1) for _ in range(rng.randint(1, 3))]
            opening = rng.choice(["(", "(?:", "(?i:", "(?P<abc>"])
            pieces.append(f"{opening}{'|'.join(branches)})")
        else:
            pieces.append(rng.choice(WORDS if roll < 0.75 else SYNTAX))
        if rng.random() < 0.25:
            pieces.append(rng.choice(REPEATS))
    return "".join(pieces)


def some_content(rng):
    text = "".join(rng.choices([*WORDS, "\n", "\r\n"], k=rng.randint(1, 12)))
    text = rng.choice([text, text, text.upper(), text.lower()])
    encoding = rng.choice(["utf-8"] * 5 + ["utf-8-sig", "utf-16", "utf-32", "latin-1"])
    data = text.encode(encoding, "replace" if encoding == "latin-1" else "surrogatepass")
    if rng.random() < 0.2:
        at = rng.randrange(len(data))
        data = data[:at] + rng.choice([b"\xff", b"\xe2\x84", b"\xc5"]) + data[at:]
    return b"\n" * 8000 + data if rng.random() < 0.1 else data
