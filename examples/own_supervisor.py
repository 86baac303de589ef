"""A server as a child of your own supervisor, which restarts it."""

from typing import Any

from loom import Address, Running, Server, Supervisor


def shout(text: str) -> str:
    """Raise your voice."""
    return text.upper()


if __name__ == "__main__":
    tree: Address[Any] = Address()
    children = Server(tools=[shout]).child_specs(address=tree)
    host = Supervisor(children, strategy="one_for_one").start()
    print(Running(tree.wait()).call("shout", text="hello"))  # HELLO
    host.stop()
