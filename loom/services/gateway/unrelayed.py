"""What stands in for the gateway in a script's server whose author did not say if it has one."""

from loom.dispatch.service import Service
from loom.project.project import Project
from loom.telemetry import log


class Unrelayed(Service):
    """Its notice is for the script's author, so it goes to the log and not to the model."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._logged: list[str] = []

    def configure(self, tools: object, warnings: object) -> None:
        if (troubles := self.troubles()) != self._logged:
            self._logged = troubles
            for trouble in troubles:
                log.warning("%s", trouble)

    def troubles(self) -> list[str]:
        names = ", ".join(each.name for each in self._project.settings.mcp.servers if each.enabled)
        said = (
            f"This server has its own tools, so it ignores mcp.servers: {names}. "
            "Pass Server(gateway=True) to relay them, or gateway=False to say that you know."
        )
        return [said] if names else []
