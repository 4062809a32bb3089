"""Pick the reply out of a run's events, from whichever nodes it comes."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage

OnToken = Callable[[str], object]


def speaks(metadata: Mapping[str, Any], subgraphs: Collection[str] = ()) -> bool:
    """Whether a model call with this metadata writes to the user.

    It does in `respond`, in `subgraphs`, and in a node added with `metadata={"speaks": True}`. It
    never does inside a tool, or in a middleware's hook, whose node has a dot in its name.
    """
    path = [
        part.partition(":")[0] for part in metadata.get("langgraph_checkpoint_ns", "").split("|")
    ]
    chosen = metadata.get("speaks", path[0] == "respond" or path[0] in subgraphs)
    return bool(chosen) and not any(node == "tools" or "." in node for node in path)


class ReplyStream:
    """Passes on tokens from the nodes that speak, and any other node's message once it is whole.

    Another node's tokens are held back because its call may not be a reply: it may be a router's.
    """

    def __init__(self, on_token: OnToken, subgraphs: Collection[str]) -> None:
        self._on_token, self._subgraphs = on_token, subgraphs
        self._known: set[str | None] | None = None
        self._speaker: object = None
        self._streamed_in_step = False

    def on_chunk(self, chunk: AnyMessage, metadata: Mapping[str, Any]) -> None:
        if isinstance(chunk, AIMessage) and chunk.text and speaks(metadata, self._subgraphs):
            self._streamed_in_step = True
            self._send(chunk.text, metadata["langgraph_checkpoint_ns"])

    def on_state(self, state: Mapping[str, Any]) -> None:
        """Take the state after a step. The first state holds only what was there before the run."""
        if "messages" not in state:  # the notice of a pause
            return
        replies = [m for m in state["messages"] if isinstance(m, AIMessage)]
        if self._known is not None and not self._streamed_in_step:
            for message in replies:
                if message.id not in self._known and message.text:
                    self._send(message.text, message.id)
        self._known, self._streamed_in_step = {message.id for message in replies}, False

    def _send(self, text: str, speaker: object) -> None:
        """Send text, after a blank line if it begins another message."""
        gap = "" if self._speaker in (None, speaker) else "\n\n"
        self._on_token(f"{gap}{text}")
        self._speaker = speaker
