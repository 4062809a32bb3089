"""A client written against the release's HTTP API, run on `recollect serve` over its old data."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import jwt
import pytest

import main
from tests.released import harness
from tests.released.harness import assert_has, cli, json_lines, texts

SECRET = "a-secret-for-the-released-routes-0123456789"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    shutil.copy(harness.FIXTURES / "sqlite.db", folder / "recollect.db")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, main.__file__, "serve", "--host", "127.0.0.1", "--port", str(port)]
    settings = {"DATA_DIR": str(folder), "EMBEDDINGS": "none", "AUTH_JWT_SECRET": SECRET}
    settings["SENSITIVE_TOPICS"] = "salary"
    with (
        subprocess.Popen(command, cwd=folder, env=os.environ | settings) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        try:
            wait_until_it_answers(client, process)
            yield client
        finally:
            process.terminate()


def wait_until_it_answers(client, process):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.ConnectError):
            return client.get("/healthz")
        time.sleep(0.05)
    pytest.fail("The server did not start.")


class Caller:
    """Signs in as an identity provider would, and checks the status of each answer."""

    def __init__(self, server, user, *roles):
        claims = {"sub": user, "exp": int(time.time()) + 600, "roles": roles}
        self.server = server
        self.headers = {"Authorization": f"Bearer {jwt.encode(claims, SECRET)}"}

    def send(self, route, status=200, accept="*/*", **options):
        method, path = route.split()
        headers = {**self.headers, "Accept": accept}
        response = self.server.request(method, f"/api/{path}", headers=headers, **options)
        assert response.status_code == status, response.text
        return response

    def __call__(self, route, status=200, **options):
        response = self.send(route, status, **options)
        return response.json() if response.content else None


def test_the_page_the_schema_and_the_health_check(server):
    assert "text/html" in server.get("/").headers["content-type"]
    assert "/api/memories" in server.get("/openapi.json").json()["paths"]
    assert server.get("/healthz").json()["status"] == "ok"


def test_the_token_command_signs_in(server, monkeypatch):
    monkeypatch.setenv("AUTH_JWT_SECRET", SECRET)
    token = cli("token", "--user", "olga", "--operator", "--hours", "1").strip()
    me = server.get("/api/me", headers={"Authorization": f"Bearer {token}"}).json()
    assert (me["user"], me["operator"], me["auth"], me["model"]) == ("olga", True, True, None)
    assert {"profile", "preference", "fact", "episode", "procedure"} <= set(me["kinds"])


def test_chat_and_threads(server):
    call = Caller(server, "chatter")
    message = {"text": "I keep bees", "channel": "sms", "remember": True, "fields": {}}
    turn = call("POST threads/t1/messages", json=message)
    assert_has(turn, harness.TURN)
    assert (turn["thread_id"], texts(turn["remembered"])) == ("t1", ["I keep bees"])
    assert_has(call("GET threads")[0], harness.THREAD)
    assert texts(call("GET threads/t1")) == ["I keep bees", turn["reply"]]
    call("DELETE threads/t1", 204)
    call("GET threads/t1", 404)


def test_a_turn_streams_tokens_and_then_done(server):
    call, asked = Caller(server, "streamer"), {"text": "Do I keep bees?"}
    call("POST memories", 201, json={"text": "Keeps bees"})
    stream = call.send("POST threads/t1/messages", accept="text/event-stream", json=asked)
    events, name = [], None
    for line in stream.iter_lines():
        if line.startswith("event:"):
            name = line.removeprefix("event:").strip()
        elif line.startswith("data:"):
            events.append((name, json.loads(line.removeprefix("data:"))))
    name, turn = events[-1]
    assert name == "done"
    assert_has(turn, harness.TURN)
    assert texts(turn["recalled"]) == ["Keeps bees"]
    assert "".join(data["text"] for name, data in events if name == "token") == turn["reply"]


def test_memories(server):
    call, city = Caller(server, "mover"), {"kind": "profile", "field": "city"}
    old = call("POST memories", 201, json={"text": "Lives in Leeds", **city})
    new = call("POST memories", 201, json={"text": "Lives in Porto", **city})
    assert_has(new, harness.MEMORY)
    page = call.send("GET memories?kind=profile&status=all&limit=1&offset=1")
    assert (texts(page.json()), page.headers["X-Total-Count"]) == (["Lives in Leeds"], "2")
    assert_has(call("GET memories?q=Porto")[0], f"{harness.MEMORY} score why")

    call(f"PATCH memories/{new['id']}", json={"text": "Lives in Braga", "pinned": True})
    edited = call(f"GET memories/{new['id']}")
    assert (edited["text"], edited["pinned"]) == ("Lives in Braga", True)
    assert_has(call(f"GET memories/{new['id']}/history")[0], f"{harness.EVENT} id text")
    assert call(f"POST memories/{old['id']}/restore")["status"] == "current"
    call(f"DELETE memories/{old['id']}", 204)
    call(f"GET memories/{old['id']}", 404)


def test_review(server):
    call = Caller(server, "earner")
    kept = call("POST memories", 201, json={"text": "Her salary is paid monthly"})
    dropped = call("POST memories", 201, json={"text": "Wants a higher salary"})
    assert len(call("GET memories?status=held")) == 2
    assert call(f"POST memories/{kept['id']}/approve")["status"] == "current"
    call(f"POST memories/{dropped['id']}/reject", 204)
    assert texts(call("GET memories?status=all")) == [kept["text"]]


def test_a_failed_write_is_retried(server):
    call = Caller(server, "李明")
    [failed] = call("GET failed")
    assert_has(failed, harness.FAILED)
    outcome = call(f"POST failed/{failed['id']}/retry")
    assert texts(outcome["changes"]) == [failed["text"]]
    assert (outcome["finished"], outcome["warnings"]) == (1, [])
    assert call("GET failed") == []


def test_entities(server):
    found = Caller(server, "ana")("GET entities?limit=10")
    assert_has(found["nodes"][0], "name count")
    [edge] = found["edges"]
    assert_has(edge, "memory")
    assert (edge["subject"], edge["relation"], edge["object"]) == ("user", "keeps", "bees")


def test_export_erase_and_import(server):
    call = Caller(server, "leaver")
    call("POST memories", 201, json={"text": "Keeps bees"})
    exported = call.send("GET export").text
    assert json_lines(exported)[0]["text"] == "Keeps bees"
    call("POST erase", 204)
    assert call("GET memories") == []
    assert_has(call("POST import", content=exported), harness.IMPORTED)
    assert texts(call("GET memories")) == ["Keeps bees"]


def test_only_an_operator_sees_other_users_and_edits_playbooks(server):
    operator, user = Caller(server, "olga", "operator"), Caller(server, "nobody")
    assert {"ana", "李明"} <= set(operator("GET users"))
    assert "Keeps bees" in texts(operator("GET memories?user=ana"))
    assert user("GET memories?user=ana") == []
    user("GET users", 403)

    document = "- {name: Greeting, steps: [Say hello]}"
    user("PUT playbooks", 403, content=document)
    [playbook] = operator("PUT playbooks", content=document)
    assert playbook["text"] in texts(user("GET playbooks"))
    operator(f"DELETE playbooks/{playbook['id']}", 204)
    assert playbook["text"] not in texts(user("GET playbooks"))


def test_an_error_has_its_status_and_one_line_of_detail(server):
    call = Caller(server, "nobody")
    assert server.get("/api/memories").status_code == 401
    for error in (
        call("POST threads/t1/messages", 400, json={"text": ""}),
        call("POST threads/t1/messages", 422, json={}),
        call("GET memories/missing", 404),
    ):
        assert isinstance(error["detail"], str)
