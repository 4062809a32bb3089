"""Every route, as the owner, a stranger and an operator, and with bad tokens."""

import json
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from fastapi.routing import iter_route_contexts

from app.web.server import create_app
from app.web.tokens import Tokens
from errors import BadInput
from state.context import STUDIO_IDENTITY
from tests.web.serving import SECRET, open_site, say, settings_with, texts

PLAYBOOK = "- {name: Refund, steps: [Find the order]}"
HELLO = [{"role": "user", "content": "Hello"}]

# Each asks for Ana's data. The statuses are for Ana, for a stranger and for an operator.
ROUTES = {
    "GET me": (None, 200, 200, 200),
    "GET users": (None, 403, 403, 200),
    "GET spaces": (None, 200, 200, 200),
    "GET tenants/{name}/export": (None, 403, 403, 403),
    "POST tenants/{name}/erase": (None, 403, 403, 403),
    "POST threads/{thread_id}/messages": ({"text": "Hello"}, 200, 200, 403),
    "GET /v1/models": (None, 200, 200, 200),
    "GET /v1/models/{model}": (None, 200, 200, 200),
    "POST /v1/chat/completions": ({"messages": HELLO}, 200, 200, 403),
    "POST recall": ({"text": "Where do I sail?"}, 200, 200, 200),
    "POST recall-more": ({"topic": "sail"}, 200, 200, 200),
    "GET overview": (None, 200, 200, 200),
    "DELETE overview": (None, 204, 204, 204),
    "POST remember": ({"messages": HELLO}, 202, 202, 403),
    "POST threads/{thread_id}/resume": ({"value": True}, 400, 404, 400),  # it is not paused
    "GET interrupts/{thread_id}": (None, 200, 404, 200),
    "POST threads/{thread_id}/stop": (None, 200, 200, 200),
    "GET views/{thread_id}": (None, 200, 200, 200),
    "GET progress/{thread_id}": (None, 200, 200, 200),
    "GET explain/{thread_id}": ({"message": "m"}, 200, 404, 200),
    "GET changes": (None, 200, 200, 200),
    "GET usage": (None, 403, 403, 200),
    "GET queue": (None, 200, 200, 200),
    "DELETE failed/{failed_id}": (None, 204, 404, 204),
    "GET memories/{memory_id}/mentions": (None, 200, 404, 200),
    "POST memories/{memory_id}/forget-everywhere": (None, 204, 404, 204),
    "GET conversations": ({"q": "dolphins"}, 200, 200, 200),
    "GET threads": (None, 200, 200, 200),
    "GET threads/{thread_id}": (None, 200, 404, 200),
    "DELETE threads/{thread_id}": (None, 204, 404, 204),
    "GET memories": (None, 200, 200, 200),
    "POST memories": ({"text": "I row"}, 201, 201, 201),
    "GET memories/{memory_id}": (None, 200, 404, 200),
    "GET memories/{memory_id}/history": (None, 200, 404, 200),
    "PATCH memories/{memory_id}": ({"pinned": True}, 200, 404, 200),
    "DELETE memories/{memory_id}": (None, 204, 404, 204),
    "POST memories/{memory_id}/restore": (None, 200, 404, 200),
    "POST memories/{memory_id}/approve": (None, 200, 404, 200),
    "POST memories/{memory_id}/reject": (None, 204, 404, 204),
    "GET failed": (None, 200, 200, 200),
    "POST failed/{failed_id}/retry": (None, 200, 404, 200),
    "GET entities": (None, 200, 200, 200),
    "GET export": (None, 200, 200, 200),
    "POST import": ('{"user": "ana", "text": "I row"}', 200, 200, 200),
    "POST erase": (None, 204, 204, 204),
    "GET playbooks": (None, 200, 200, 200),
    "PUT playbooks": (PLAYBOOK, 403, 403, 200),
    "DELETE playbooks/{playbook_id}": (None, 403, 403, 204),
}
PUBLIC = {"GET /", "GET /healthz", "GET /livez", "GET /readyz", "GET /openapi.json"}


def signed(key=SECRET, algorithm="HS256", headers=None, **claims):
    claims = {"sub": "ana", "exp": time.time() + 60, **claims}
    token = jwt.encode({k: v for k, v in claims.items() if v is not None}, key, algorithm, headers)
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
async def site():
    async with open_site(extract="unreadable", sensitive_topics="asthma") as site:
        yield site


async def filled(site, route):
    """Give Ana one of everything, each naming Zanzibar, and return a way to call the route."""
    memory = site.agent.memory("ana")
    old = await memory.add("Lives in Zanzibar")
    new = await memory.add("Left Zanzibar", replaces=[old.id], entities=["Zanzibar"])
    held = await memory.add("Had asthma in Zanzibar", review=True)
    await talk(site)
    told = await memory.add("Saw dolphins off Zanzibar")
    special = {"restore": old, "approve": held, "reject": held, "mentions": told}
    chosen = special.get(route.split("/")[-1], new)
    ids = {
        "name": "acme",
        "thread_id": "t",
        "memory_id": chosen.id,
        "failed_id": (await memory.queue.pending())[0].id,
        "playbook_id": (await site.agent.playbooks.load(PLAYBOOK))[0].id,
    }
    return lambda client, **options: client.request(**request_for(route, ids), **options)


async def talk(site, tenant=None):
    """One exchange that can be recalled, and one whose extraction fails."""
    for thread, text, extraction in (
        ("earlier", "I saw dolphins off Zanzibar", {"memories": []}),
        ("t", "I sail to Zanzibar", "unreadable"),
    ):
        site.agent.engine.model.script = [extraction]
        await site.agent.chat(text, user_id="ana", tenant=tenant, thread_id=thread, message_id="m")


def request_for(route, ids, **params):
    method, path = route.format(**ids, model="recollect").split()
    body = ROUTES[route][0]
    if method == "GET" and body:
        body, params = None, params | body
    return {
        "method": method,
        "url": f"http://localhost{path}" if path.startswith("/") else path,
        "content" if isinstance(body, str) else "json": body,
        "params": {"user": "ana", **params},
    }


async def everything(site, but="no one"):
    lines = site.agent.engine.export_all()
    return [line async for line in lines if json.loads(line).get("user") != but]


async def test_the_table_names_every_route(site):
    served = {
        f"{method} {route.path_format.removeprefix('/api/')}"
        for route in iter_route_contexts(site.app.routes)
        for method in route.methods or ()
        if method != "HEAD"
    }
    served = {route for route in served if not route.endswith("/mcp")}  # see tests/test_mcp.py
    assert served == {*ROUTES, *PUBLIC, "GET /metrics"}  # see tests/faults/test_metrics.py


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("user", "column"), [("ana", 1), ("olga", 3)])
async def test_the_owner_and_an_operator(site, route, user, column):
    call = await filled(site, route)
    response = await call(site.client(user, operator=user == "olga"))
    assert response.status_code == ROUTES[route][column]
    if route.startswith(
        (
            "GET memories",
            "GET conversations",
            "GET threads",
            "GET failed",
            "GET entities",
            "GET export",
        )
    ):
        assert "Zanzibar" in response.text


@pytest.mark.parametrize("route", ROUTES)
async def test_a_stranger_or_a_bad_token_sees_and_changes_nothing(site, route):
    call = await filled(site, route)
    before = await everything(site)
    for headers in ({}, signed(exp=1), signed(SECRET[::-1], roles=["operator"])):
        response = await call(site.client(), headers=headers)
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    response = await call(site.client("bob"))
    assert response.status_code == ROUTES[route][2]
    assert "Zanzibar" not in response.text
    assert await everything(site, but="bob") == before


@pytest.mark.parametrize(
    "headers",
    [
        signed(None, "none"),
        signed(exp=None),
        signed(sub=None),
        signed(sub=""),
        signed(sub="a\0"),
        signed(sub=STUDIO_IDENTITY),
        signed(aud="another-service"),
        {"Authorization": "Bearer nonsense"},
        {"Authorization": "Basic YTpi"},
    ],
)
async def test_tokens_that_are_refused(site, headers):
    assert (await site.client().get("me", headers=headers)).status_code == 401


@pytest.mark.parametrize("roles", ["not-an-operator", ["operators"], {"operator": False}])
async def test_only_the_exact_role_makes_an_operator(site, roles):
    assert (await site.client().get("users", headers=signed(roles=roles))).status_code == 403


class BehindCloudflare(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["User-Agent"].startswith("Python-urllib"):
            return self.send_error(403)
        return super().do_GET()


async def test_keys_from_a_jwks_url(tmp_path):
    ours, other = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    public = jwt.algorithms.ECAlgorithm.to_jwk(ours.public_key(), as_dict=True)
    (tmp_path / "keys").write_text(json.dumps({"keys": [{**public, "kid": "1"}]}))
    issuer = HTTPServer(("127.0.0.1", 0), partial(BehindCloudflare, directory=tmp_path))
    threading.Thread(target=issuer.serve_forever, args=[0.01], daemon=True).start()
    given = {
        "auth_jwt_secret": None,
        "auth_jwks_url": f"http://127.0.0.1:{issuer.server_port}/keys",
        "auth_audience": "recollect",
        "auth_issuer": "idp",
    }

    async def status(key=ours, algorithm="ES256", kid="1", **claims):
        headers = signed(
            key, algorithm, {"kid": kid}, **{"aud": "recollect", "iss": "idp"} | claims
        )
        return (await site.client().get("me", headers=headers)).status_code

    with issuer:
        async with open_site(**given) as site:
            assert await status() == 200
            assert await status(aud=None, client_id="recollect") == 200
            assert await status(aud=None, client_id="x") == await status(aud=None) == 401
            assert await status(aud="x", client_id="recollect") == 401
            assert await status(other) == await status(SECRET, "HS256") == 401
            assert await status(kid="2") == await status(aud="x") == await status(iss="x") == 401
        issuer.shutdown()
    async with open_site(**given) as site:
        assert await status() == 503


async def test_the_issuers_clock_may_lead_but_an_expired_token_stays_expired(site):
    now = time.time()
    for claims, status in (
        ({"nbf": now + 30}, 200),
        ({"nbf": now + 90}, 401),
        ({"exp": now - 2}, 401),
    ):
        assert (await site.client().get("me", headers=signed(**claims))).status_code == status


def test_a_providers_keys_with_no_issuer_or_audience_get_a_warning(caplog):
    keys = {"auth_jwks_url": "http://127.0.0.1/keys"}
    Tokens(settings_with(**keys, auth_issuer="idp", auth_audience="recollect"))
    assert caplog.text == ""
    Tokens(settings_with(**keys))
    assert "AUTH_ISSUER" in caplog.text and "AUTH_AUDIENCE" in caplog.text


def test_a_weak_secret_and_a_reserved_user_are_refused():
    with pytest.raises(BadInput, match="AUTH_JWT_SECRET"):
        create_app(None, settings_with(auth_jwt_secret="changeme"))
    with pytest.raises(BadInput, match="reserved"):
        Tokens(settings_with()).mint(STUDIO_IDENTITY)


async def test_with_no_sign_in_the_query_names_the_user():
    async with open_site(auth_jwt_secret=None) as site:
        client = site.client()
        await say(client, "I keep bees", params={"user": "ana"})
        assert await texts(client, user="ana") == ["I keep bees"]
        assert await texts(client) == []
        me = (await client.get("me", headers={"Origin": "http://localhost"})).json()
        assert (me["user"], me["operator"], me["auth"]) == ("local", True, False)


async def test_with_no_sign_in_other_sites_and_machines_are_refused():
    async with open_site(auth_jwt_secret=None) as site:
        await site.agent.memory("local").add("I keep bees")
        for headers in (
            {"Origin": "https://other.example"},
            {"Origin": "http://localhost:3000"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "cross-site"},
            {"Host": "localhost.example", "Origin": "http://localhost.example"},
        ):
            assert (await site.client().post("erase", headers=headers)).status_code == 403
        assert (await site.client(client=("192.0.2.1", 1)).post("erase")).status_code == 403
        assert await texts(site.client()) == ["I keep bees"]


async def test_only_the_listed_sites_pages_may_call_and_they_can_read_errors():
    ours, allowed = {"Origin": "https://app.example"}, "access-control-allow-origin"
    asks = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    async with open_site(cors_origins="https://a.example, https://App.example/") as site:
        client = site.client("ana")
        assert (await site.client().options("memories", headers=ours | asks)).status_code == 200
        missing = await client.get("memories/missing", headers=ours)
        assert (missing.status_code, missing.headers[allowed]) == (404, ours["Origin"])
        assert (
            allowed not in (await client.get("me", headers={"Origin": "https://b.example"})).headers
        )
    for origins, status in (("https://app.example", 200), ("*", 403), ("", 403)):
        async with open_site(cors_origins=origins, auth_jwt_secret=None) as site:
            assert (await site.client().get("me", headers=ours)).status_code == status
    with pytest.raises(BadInput, match="CORS_ORIGINS"):
        create_app(None, settings_with(cors_origins="app.example"))


async def test_the_rate_limit_is_each_users_own():
    async with open_site(rate_limit=2) as site:
        replies = [await say(site.client("ana"), "Hello") for _ in range(3)]
        assert [reply.status_code for reply in replies] == [200, 200, 429]
        assert 0 < int(replies[-1].headers["retry-after"]) <= 60
        assert (await say(site.client("bob"), "Hello")).status_code == 200
        reads = [(await site.client("ana").get("me")).status_code for _ in range(21)]
        assert reads == [200] * 20 + [429]
