"""A reply that a case puts in the model's mouth, in the form that its provider stores."""

from typing import Any

from agent.providers.catalogue import locate


def assistant_turn(model: str, text: str) -> Any:
    block = {"type": "output_text", "text": text, "annotations": []}
    return {
        "agent.providers.claude.Claude": [{"type": "text", "text": text}],
        "agent.providers.responses.Responses": [{"type": "message", "role": "assistant", "content": [block]}],
        "agent.providers.chat.Chat": [{"role": "assistant", "content": text}],
    }[locate(model)[0].provider]
