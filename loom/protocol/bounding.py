"""Keeping what a result holds besides its text within a client's limit in bytes."""

import json

from loom_tools import Budget, Result


def bounded(result: Result, budget: Budget) -> Result:
    """Text that would pass the limit elsewhere moves to the main text, which `render` cuts."""
    if not budget.in_bytes:
        return result
    if result.structured:  # Some clients give the model this, in place of the text.
        data = json.dumps(result.data, ensure_ascii=False)
        if budget.size(data) > budget.limit:
            notes = [*result.notes, "the structured content is too large, and was left out"]
            result = result._replace(text=result.text or data, notes=notes, structured=False)
    texts = [block["text"] for block in result.blocks if block["type"] == "text"]
    if texts and budget.size("\n".join([result.render(budget), *texts])) > budget.limit:
        others = [block for block in result.blocks if block["type"] != "text"]
        result = result._replace(text="\n".join(filter(None, [result.text, *texts])), blocks=others)
    return result
