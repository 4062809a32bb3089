"""The desk for a process of its own: naming it as PROFILE also gives the agent its models."""

import graph.agent
from graph.testing import ScriptedModel
from tests.habits.desk import PROFILE, clerk
from tests.scripts import verbatim

__all__ = ["PROFILE"]


def _extract(prompt):
    if "<turns>" in prompt[-1].text:
        return "A summary."
    return {"memories": []} if prompt[-1].text.endswith("?") else verbatim(prompt)


def _model(name, settings):
    return {"clerk": clerk(), "extractor": ScriptedModel(_extract)}.get(name)


graph.agent.chat_model = _model
