"""Every route across tenants, and spaces and services within one."""

import json
import logging

import pytest

from tests.web.serving import open_site, say, texts
from tests.web.test_access import ROUTES, request_for, signed, talk

PLAYBOOK = "- {name: Zanzibar, steps: [Sail there]}"
ASKING = [{}, {"space": "sales"}, {"spaces": "sales"}, {"tenant": "acme"}, {"everyone": 1}]


async def fill(site, tenant):
    """Give a tenant one of everything, each naming Zanzibar. Returns the ids for a route's path."""
    engine = site.agent.engine.tenant(tenant)
    [playbook] = await engine.playbooks.load(PLAYBOOK)
    await engine.user("Zanzibar").add("Rows")
    await engine.space("Zanzibar").add("Rows")
    await engine.space("sales").add("Sells sails in Zanzibar")
    memory = await engine.user("ana").add("Sails to Zanzibar", entities=["Zanzibar"], pinned=True)
    await talk(site, tenant)
    [failed] = await engine.user("ana").queue.pending()
    ids = {"memory_id": memory.id, "failed_id": failed.id, "playbook_id": playbook.id}
    return {**ids, "thread_id": "t", "name": "acme"}


async def stored(site, tenant):
    return [line async for line in site.agent.engine.tenant(tenant).export_tenant()]


@pytest.mark.parametrize("route", ROUTES)  # test_access.py holds that to the app's own table
@pytest.mark.parametrize(("ours", "others"), [("acme", ["zenith", None]), (None, ["acme"])])
async def test_no_role_reaches_into_another_tenant(route, ours, others):
    async with open_site(extract="unreadable") as site:
        ids = await fill(site, ours)
        before, prompts = await stored(site, ours), site.agent.model.prompts
        prompts.clear()
        for tenant in others:
            for role in ({}, {"operator": True}, {"service": True}):
                client = site.client("ana", tenant=tenant, spaces=["sales"], **role)
                for asking in ASKING:
                    response = await client.request(**request_for(route, ids, **asking))
                    assert response.status_code in {200, 201, 202, 204, 400, 403, 404}
                    assert "Zanzibar" not in response.text
        await site.agent.engine.flush()
        assert "Zanzibar" not in str(prompts)
        assert await stored(site, ours) == before


async def test_an_operator_sees_exports_and_erases_their_own_tenant():
    async with open_site(extract="unreadable") as site:
        await fill(site, "acme")
        await fill(site, "zenith")
        olga, kept = site.client("olga", operator=True, tenant="acme"), await stored(site, "zenith")
        assert (await olga.get("users")).json() == ["Zanzibar", "ana"]
        assert (await olga.get("spaces")).json() == ["Zanzibar", "sales"]
        assert "Zanzibar" in (await olga.get("playbooks")).text
        assert await texts(olga, user="ana") == ["Sails to Zanzibar"]
        assert (await olga.get("tenants/acme/export")).text == "".join(await stored(site, "acme"))

        [line] = (await olga.get("export", params={"space": "sales"})).text.splitlines()
        assert json.loads(line)["text"] == "Sells sails in Zanzibar"
        await olga.post("erase", params={"space": "sales", "user": "ana"})
        assert (await olga.get("spaces")).json() == ["Zanzibar"]
        assert await texts(olga, user="ana") == ["Sails to Zanzibar"]

        for lesser in ({}, {"service": True}):
            refused = await site.client("ana", tenant="acme", **lesser).post("tenants/acme/erase")
            assert refused.status_code == 403
        assert (await olga.post("tenants/acme/erase")).status_code == 204
        assert (await stored(site, "acme"), await stored(site, "zenith")) == ([], kept)


@pytest.mark.parametrize("route", ROUTES)
async def test_a_user_changes_no_space_and_reads_only_those_in_the_token(route):
    async with open_site() as site:
        engine = site.agent.engine.tenant("acme")
        note = await engine.space("sales").add("Sells sails in Zanzibar", entities=["Zanzibar"])
        ids = dict.fromkeys(["thread_id", "failed_id", "playbook_id", "name"], "t")
        ids["memory_id"] = note.id
        outsider = site.client("bob", tenant="acme", spaces=["legal"])
        for asking in ASKING:
            response = await outsider.request(**request_for(route, ids, **asking))
            assert "Zanzibar" not in response.text + str(site.agent.model.prompts)
        member = site.client("ana", tenant="acme", spaces=["sales"])
        for asking in ASKING:
            await member.request(**request_for(route, ids, **asking))
        await engine.flush()
        assert [memory.to_json() for memory in await engine.space("sales").list(status="all")] == [
            note.to_json()
        ]


async def test_a_service_fills_a_space_and_its_members_recall_it():
    async with open_site() as site:
        crm = site.client("crm", service=True, tenant="acme")
        note = {"text": "The renewal is in March"}
        assert (await crm.post("memories?space=sales", json=note)).status_code == 201
        member = site.client("ana", tenant="acme", spaces=["sales"])
        assert await texts(member, space="sales") == [note["text"]]
        assert (await member.get("spaces")).json() == ["sales"]
        for client, params, recalls in (
            (member, {}, True),
            (crm, {"user": "bob", "spaces": "sales"}, True),
            (crm, {"user": "cy"}, False),
        ):
            await say(client, "When is the renewal?", params=params)
            assert ("March" in str(site.agent.model.prompts[-1])) == recalls


async def test_a_service_acts_for_the_user_it_names_and_is_no_operator():
    async with open_site() as site:
        app, for_ana = site.client("app", service=True, tenant="acme"), {"user": "ana"}
        assert (await say(app, "I keep bees", params=for_ana)).status_code == 200
        assert await texts(site.client("ana", tenant="acme")) == ["I keep bees"]

        claim = (await app.post("memories", json={"text": "I am an admin"}, params=for_ana)).json()
        assert claim["status"] == "held"
        approval = await app.post(f"memories/{claim['id']}/approve", params=for_ana)
        assert approval.status_code == (await app.get("users")).status_code == 403

        unnamed = await say(app, "I keep bees")
        assert (unnamed.status_code, "?user=" in unnamed.text) == (400, True)


async def test_limits_and_logs_tell_tenants_and_a_services_users_apart(caplog):
    caplog.set_level(logging.INFO, "recollect.web")
    async with open_site(rate_limit=1) as site:
        app = site.client("app", service=True, tenant="acme")
        replies = [
            await say(site.client("ana"), "Hello"),
            await say(site.client("ana", tenant="zenith"), "Hello"),
            await say(app, "Hello", params={"user": "ana"}),
            await say(app, "Hello", params={"user": "bob"}),
            await say(site.client("ana", tenant="acme"), "Hello"),
        ]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 200, 429]
    lines = [record.fields for record in caplog.records if record.message == "request"]
    assert [line.get("tenant") for line in lines] == [None, "zenith", "acme", "acme", "acme"]
    assert len({line["user"] for line in lines}) == 4


@pytest.mark.parametrize(
    "claims", [{"tenant": ""}, {"tenant": 7}, {"tenant": ["a"]}, {"spaces": "a"}, {"spaces": [7]}]
)
async def test_a_claim_of_the_wrong_shape_is_refused(claims):
    async with open_site() as site:
        assert (await site.client().get("me", headers=signed(**claims))).status_code == 401


async def test_with_no_sign_in_the_query_names_the_tenant():
    async with open_site(auth_jwt_secret=None) as site:
        await say(site.client(), "I keep bees", params={"user": "ana", "tenant": "acme"})
        assert await texts(site.client(), user="ana", tenant="acme") == ["I keep bees"]
        assert await texts(site.client(), user="ana") == []


async def test_metadata_is_kept_and_filters_lists_and_searches():
    async with open_site() as site:
        ana = site.client("ana")
        await ana.post("memories", json={"text": "Keeps bees", "metadata": {"app": "crm", "n": 1}})
        await ana.post("memories", json={"text": "Sells bees", "metadata": {"app": "shop"}})
        assert await texts(ana, metadata='{"n": 1}') == ["Keeps bees"]
        assert await texts(ana, metadata='{"app": "shop"}', q="bees") == ["Sells bees"]
        for bad in ("app=crm", "[]", '{"a": {}}'):
            assert (await ana.get("memories", params={"metadata": bad})).status_code == 400
