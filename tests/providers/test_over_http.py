from langchain_core.messages import AIMessage

from tests.web.serving import STREAM, open_site, say
from tests.web.test_chat import events


async def test_a_client_is_told_that_a_reply_was_cut_and_sees_no_thinking():
    cut = AIMessage(
        "<think>a secret</think> Once upon", response_metadata={"finish_reason": "length"}
    )
    async with open_site(cut) as site:
        stream = events(await say(site.client("ana"), "Hello", headers=STREAM))
    assert "".join(data["text"] for name, data in stream if name == "token") == "Once upon"
    assert (stream[-1][0], stream[-1][1]["incomplete"]) == ("done", "cut")
