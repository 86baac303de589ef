"""Whether each language in the project has a server. None is started."""

from collections.abc import Iterator
from pathlib import Path

from loom.cli.doctor.findings import Finding, ok, warning
from loom.project.project import Project
from loom.services.languages.known import incomplete_entries
from loom.services.languages.programs import Unavailable, choose
from loom.services.languages.survey import roots_in_use


def check(root: Path) -> Iterator[Finding]:
    project = Project(root)
    findings = [warning(each) for each in incomplete_entries(project.settings)]
    for language, folder in roots_in_use(project):
        try:
            program = choose(language, folder, root, project.environment() | language.env)
        except Unavailable as error:
            findings.append(warning(f"{language.name}: {error}"))
        else:
            findings.append(ok(f"{language.name}: {program.path}"))
    yield from dict.fromkeys(findings) or [ok("No file here has a language server.")]
