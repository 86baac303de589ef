"""The tools, resources and prompts that the conformance scenarios ask for by name.

Each is written with the public API alone, and runs in a worker process behind the router.
"""

import io
import json
import struct
import time
import wave
import zlib
from typing import Literal

from pydantic import BaseModel

from loom import (
    Audio,
    Context,
    Document,
    Form,
    Image,
    Prompt,
    Resource,
    Roots,
    Sample,
    Server,
    Tool,
    ToolError,
    prompt,
    resource,
    tool,
)


def red_pixel() -> Image:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0)
    chunks = header, b"IDAT" + zlib.compress(b"\0\xff\0\0"), b"IEND"
    return Image(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))


class Name(BaseModel):
    name: str


class Colour(BaseModel):
    color: str


class Consent(BaseModel):
    ok: bool


class Topic(BaseModel):
    context: str


class Account(BaseModel):
    username: str
    email: str


class Profile(BaseModel):
    name: str = "John Doe"
    age: int = 30
    score: float = 95.5
    status: Literal["active", "inactive", "pending"] = "active"
    verified: bool = True


@tool
def test_simple_text() -> str:
    """Answer with text."""
    return "This is a simple text response for testing."


@tool
def test_image_content() -> Image:
    """Answer with a picture."""
    return red_pixel()


@tool
def test_audio_content() -> Audio:
    """Answer with a moment of silence."""
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(160))
    return Audio(sound.getvalue())


@tool
def test_embedded_resource() -> Document:
    """Answer with a document."""
    return Document("test://embedded-resource", "This is an embedded resource content.")


@tool
def test_multiple_content_types() -> list:
    """Answer with text, a picture and a document."""
    data = json.dumps({"test": "data", "value": 123})
    document = Document("test://mixed-content-resource", data, "application/json")
    return ["Multiple content types test:", red_pixel(), document]


@tool
def test_error_handling() -> str:
    """Fail."""
    raise ToolError("This tool intentionally returns an error for testing")


@tool
def test_tool_with_logging(ctx: Context) -> str:
    """Log three lines."""
    for line in "Tool execution started", "Tool processing data", "Tool execution completed":
        ctx.log(line)
        time.sleep(0.05)
    return "Logged."


@tool
def test_logging_tool(ctx: Context) -> str:
    """Log a line, which only a client that asked for it may get."""
    ctx.log("Working.")
    return "Logged."


@tool
def test_tool_with_progress(ctx: Context) -> str:
    """Report progress three times."""
    for done in 0, 50, 100:
        ctx.progress(done, 100)
        time.sleep(0.05)
    return "Done."


@tool
def test_sampling(ctx: Context, prompt: str) -> str:
    """Ask the client's model."""
    return f"LLM response: {ctx.ask(Sample(prompt, max_tokens=100))}"


@tool
def test_missing_capability(ctx: Context) -> str:
    """Ask the client's model without checking that it has one."""
    return ctx.ask(Sample("Say hello."))


@tool
def test_elicitation(ctx: Context, message: str) -> str:
    """Ask the user for an account."""
    return f"User response: {ctx.ask(Form(message, Account))}"


@tool
def test_elicitation_sep1034_defaults(ctx: Context) -> str:
    """Show a form whose fields have defaults."""
    return f"Elicitation completed: {ctx.ask(Form('Check your profile.', Profile))}"


@tool
def test_elicitation_sep1330_enums(ctx: Context) -> str:
    """Show a form with each kind of choice."""
    plain = {"type": "string", "enum": ["option1", "option2", "option3"]}
    titled = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
    fields = {
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    }
    chosen = ctx.ask(Form("Choose.", {"type": "object", "properties": fields}))
    return f"Elicitation completed: {chosen}"


@tool
def test_input_required_result_elicitation(ctx: Context) -> str:
    """Greet the user by name."""
    user = ctx.ask_all(user_name=Form("What is your name?", Name))["user_name"]
    return f"Hello, {user.name if user else 'stranger'}!"


@tool
def test_input_required_result_sampling(ctx: Context) -> str:
    """Ask the client's model a question."""
    return ctx.ask(Sample("What is the capital of France?", max_tokens=100))


@tool
def test_input_required_result_list_roots(ctx: Context) -> list[str]:
    """List the client's folders."""
    return ctx.ask(Roots())


def confirm(ctx: Context) -> str:
    """Ask for consent."""
    return f"state-ok: {ctx.ask(Form('Please confirm', Consent))}"


@tool
def test_input_required_result_multiple_inputs(ctx: Context) -> dict:
    """Ask three things at once."""
    return ctx.ask_all(
        user_name=Form("What is your name?", Name),
        greeting=Sample("Generate a greeting", max_tokens=50),
        client_roots=Roots(),
    )


@tool
def test_input_required_result_multi_round(ctx: Context) -> list:
    """Ask two things, one after the other."""
    name = ctx.ask(Form("Step 1: What is your name?", Name))
    return [name, ctx.ask(Form("Step 2: What is your favorite color?", Colour))]


@tool
def test_input_required_result_capabilities(ctx: Context) -> dict:
    """Ask only what this client can answer."""
    wanted = {"user": Form("What is your name?", Name), "model": Sample("Say hello.")}
    return ctx.ask_all(**{key: q for key, q in wanted.items() if ctx.can_ask(type(q))})


def spare() -> str:
    """Wait to be switched off."""
    return "Still here."


SPARES = [tool(name=f"spare_{number}")(spare) for number in range(20)]


@tool(workers=1)
def test_trigger_tool_change(ctx: Context) -> str:
    """Switch one more tool off in the project's settings, which the server watches."""
    listed = {each["name"] for each in ctx.host.tools()}
    off = sum(each.name not in listed for each in SPARES) + 1
    with open(f"{ctx.workspace.root}/.loom.toml", "w") as settings:
        settings.write(f"[tools]\ndisabled = {json.dumps([each.name for each in SPARES[:off]])}\n")
    return f"{off} spare tools are off."


@resource("test://static-text")
def static_text() -> str:
    """Some text."""
    return "This is the content of the static text resource."


@resource("test://static-binary", mime_type="image/png")
def static_binary() -> bytes:
    """A picture."""
    return red_pixel().data


@resource("test://watched-resource")
def watched() -> str:
    """Something to subscribe to."""
    return "Unchanged."


@resource("test://template/{id}/data")
def by_id(id: str) -> dict:
    """The data of an id."""
    return {"id": id, "templateTest": True, "data": f"Data for ID: {id}"}


@prompt
def test_simple_prompt() -> str:
    """A prompt with no arguments."""
    return "This is a simple prompt for testing."


@prompt(complete={"arg1": ["paris", "park", "party", "test"]})
def test_prompt_with_arguments(arg1: str, arg2: str) -> str:
    """A prompt with two arguments."""
    return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"


@prompt
def test_prompt_with_embedded_resource(resourceUri: str) -> list:
    """A prompt with a document."""
    document = Document(resourceUri, "Embedded resource content for testing.")
    return [document, "Please process the embedded resource above."]


@prompt
def test_prompt_with_image() -> list:
    """A prompt with a picture."""
    return [red_pixel(), "Please analyze the image above."]


@prompt
def test_input_required_result_prompt(ctx: Context) -> str:
    """A prompt that asks for its topic."""
    return f"Discuss: {ctx.ask(Form('What context should the prompt use?', Topic))}"


def server(project: str) -> Server:
    def marked(kind: type) -> list:
        return [each for each in globals().values() if isinstance(each, kind)]

    confirming = [
        tool(name=name)(confirm)
        for name in (
            "test_input_required_result_request_state",
            "test_input_required_result_tampered_state",
            "test_streaming_elicitation",
        )
    ]
    return Server(
        "loom-conformance",
        tools=[*marked(Tool), *confirming, *SPARES],
        resources=marked(Resource),
        prompts=marked(Prompt),
        project=project,
    )
