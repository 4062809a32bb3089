"""The bound on the extractor's reply, as a mock server receives it."""

import pytest

from tests.model_server import chatty, model_server
from tests.scripts import texts
from tests.test_models import agent_on


@pytest.mark.parametrize(("extra", "bound"), [("{}", 8000), ('{"max_tokens": 300}', 300)])
async def test_the_reply_is_bounded_unless_the_operator_has_set_a_bound(extra, bound):
    with model_server(chatty) as (server, requests):
        async with agent_on(server, model_extra_body=extra) as agent:
            await agent.chat("I keep bees", user_id="ana")
    assert requests[-1]["max_tokens"] == bound
    assert "maxItems" in str(requests[-1]["response_format"])
    assert "maxItems" not in str(requests[-1]["messages"])


async def test_a_server_that_refuses_the_bound_still_gets_the_schema():
    def strict(request):
        return (400, "Unsupported") if "max_tokens" in request else chatty(request)

    with model_server(strict) as (server, requests):
        async with agent_on(server) as agent:
            await agent.chat("I keep bees", user_id="ana")
            assert await texts(agent) == ["I keep bees"]
    assert "response_format" in requests[-1]
