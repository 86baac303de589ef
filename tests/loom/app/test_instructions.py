from loom import Server, Workspace
from loom_tools.memory.place import in_state


def told(project, **settings):
    with Server(project=project, settings=settings).start() as running:
        return running.supervisor.offering.instructions()


def test_instructions_end_with_the_briefing_except_on_the_companion_surface(project, loom):
    assert "briefing" not in told(project)
    loom.call("decision_log", node_type="goal", title="Add coupons")
    assert told(project).endswith('"Add coupons"')
    assert "Add coupons" not in told(project, **{"mcp.surface": "companion"})


def test_no_warning_is_lost_to_advice_or_the_briefing(project, loom):
    for kind in ["goal", "decision"] * 3:
        loom.call("decision_log", node_type=kind, title="长" * 300)
    for count in 1, 8, 30:
        names = [f"missing_{number:02}" for number in range(count)]
        text = told(project, **{"tools.disabled": names})
        assert len(text.encode()) < 2048
        assert text.count("tools.disabled: ") == count
        assert count > 1 or text.endswith("Some is left out: ask decision_query.")


def test_a_damaged_graph_fails_no_handshake(project, loom):
    loom.call("decision_log", node_type="goal", title="Add coupons")
    workspace = Workspace(**loom.supervisor.project.workspace_arguments())
    with open(in_state(workspace).database, "wb") as file:
        file.write(b"not a database" * 100)
    assert "The decisions could not be read" in told(project)
