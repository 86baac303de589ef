"""Which language servers a project's files call for, for `loom doctor` and `loom trust`."""

from collections.abc import Iterator
from pathlib import Path

from loom.project.project import Project
from loom.services.languages.known import Language, languages
from loom.services.languages.programs import Program, installed
from loom.services.languages.recipe import root_of
from loom_tools.workspace.walk import walk

_WALK_SECONDS = 20


def roots_in_use(project: Project) -> Iterator[tuple[Language, Path]]:
    """Each language and root that has a source file."""
    top = project.root
    assert top
    names = walk(top, top, _WALK_SECONDS, project.environment).names
    for language in languages(project.settings):
        sources = [name for name in names if name.endswith(language.extensions)]
        names = [name for name in names if not name.endswith(language.extensions)]
        one_a_folder = {name.rpartition("/")[0]: name for name in sources}.values()
        for root in sorted({root_of(top / name, language, top) for name in one_a_folder}):
            yield language, root


def programs_needing_trust(project: Project) -> list[Program]:
    """The servers that Loom would prefer, and that run only once they are approved."""
    assert project.root
    programs = []
    for language, root in roots_in_use(project):
        found = installed(language, root, project.root, project.environment() | language.env)
        if (program := next(found, None)) and program.risk and program not in programs:
            programs.append(program)
    return programs
