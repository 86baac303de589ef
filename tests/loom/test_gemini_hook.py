"""Where Gemini CLI's real events differ from its documentation."""

from loom.services.hooks.clients import gemini


def test_the_briefing_is_not_taken_for_the_users_prompt():
    prompt = "<hook_context>Loom's briefing.\nOpen goals:</hook_context>\n\nTidy the parser"
    event = gemini.read({"hook_event_name": "BeforeAgent", "cwd": "/project", "prompt": prompt})
    assert event.prompt.strip() == "Tidy the parser"
