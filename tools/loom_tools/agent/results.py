"""A tool's result as the model is shown it."""

ANSWER_NOW = "\n[loom] Call no more tools: answer now."


def cut(result: str, limit: int) -> str:
    """The whole lines that fit in `limit` characters, then word of the cut and any ANSWER_NOW."""
    if len(result.removesuffix(ANSWER_NOW)) <= limit:
        return result
    kept = result[:limit].rpartition("\n")[0] or result[:limit]
    ending = ANSWER_NOW if result.endswith(ANSWER_NOW) else ""
    return f"{kept}\n[loom] cut; ask for less{ending}"
