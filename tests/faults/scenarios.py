"""The changes that are put under faults."""

import stat
from typing import NamedTuple


class Version(NamedTuple):
    content: bytes
    mode: int = 0o644
    """A file's permissions, or the whole `st_mode` of a symbolic link or a folder."""

    @property
    def kind(self):
        return stat.S_IFMT(self.mode) or stat.S_IFREG


class Scenario(NamedTuple):
    old: dict[str, Version]
    plan: dict[str, Version | None]
    """None deletes a file."""
    links: tuple[str, ...] = ()
    """The files that have a second name, which the plan does not know of."""

    def names(self, name):
        return [name, f"{name}.link"] if name in self.links else [name]

    def before(self):
        """Every name that is watched, and what it holds before the change."""
        names = self.old | self.plan
        return {each: self.old.get(name) for name in names for each in self.names(name)}

    def after(self):
        after = self.before()
        for name, version in self.plan.items():
            after.update(dict.fromkeys(self.names(name) if version else [name], version))
        return after


def text(word, lines=8, mode=0o644):
    return Version("".join(f"{word} line {n}\n" for n in range(lines)).encode(), mode)


def folder(permissions=0o755):
    return Version(b"", stat.S_IFDIR | permissions)


def symlink(target):
    return Version(target.encode(), stat.S_IFLNK | 0o777)


A, B, C = text("first"), text("second"), text("third")
SHORT, LONG = text("SHORT", 4), text("LONG", 16)

SCENARIOS = {
    "create": Scenario({}, {"a": LONG}),
    "create-in-new-folders": Scenario({}, {"x/y/a": LONG}),
    "edit": Scenario({"a": A}, {"a": LONG}),
    "delete": Scenario({"a": A}, {"a": None}),
    "mode": Scenario({"a": A}, {"a": A._replace(mode=0o755)}),
    "rename": Scenario({"a": A}, {"a": None, "x/b": A}),
    "link-shrinks": Scenario({"a": A}, {"a": SHORT}, ("a",)),
    "link-grows": Scenario({"a": A}, {"a": LONG}, ("a",)),
    "link-is-extended": Scenario({"a": A}, {"a": text("first", 16)}, ("a",)),
    "extend-and-edit": Scenario({"a": A, "b": B}, {"a": text("first", 16), "b": LONG}, ("a",)),
    "link-and-mode": Scenario({"a": A}, {"a": LONG._replace(mode=0o755)}, ("a",)),
    "link-is-deleted": Scenario({"a": A, "b": B}, {"a": None, "b": LONG}, ("a",)),
    "two-edits": Scenario({"a": A, "b": B}, {"a": SHORT, "b": LONG}),
    "two-links": Scenario({"a": A, "b": B}, {"a": SHORT, "b": LONG}, ("a", "b")),
    "mixed": Scenario(
        {"a": A, "b": B, "c": C},
        {"a": SHORT, "b": None, "c": LONG, "x/d": text("NEW")},
        ("c",),
    ),
    "symlinks": Scenario(
        {"a": symlink("one"), "b": B, "c": symlink("b")},
        {"a": symlink("two"), "b": symlink("a"), "c": None},
    ),
    "folder-rename": Scenario(
        {"d": folder(0o555), "d/a": A},
        {"d": None, "d/a": None, "e": folder(0o555), "e/a": A},
    ),
    "folder-mode": Scenario({"d": folder(0o555), "d/a": A}, {"d": folder(0o750), "d/a": LONG}),
    "file-to-folder": Scenario({"a": A}, {"a": folder(), "a/b": B}),
    "folder-to-symlink": Scenario(
        {"d": folder(), "d/a": A, "e": folder(), "e/a": B}, {"d": symlink("e"), "d/a": None}
    ),
}
