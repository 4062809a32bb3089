"""A script written against the release's commands, flags, JSON output and exit codes."""

import json
from pathlib import Path

from tests.released import harness
from tests.released.harness import assert_has, cli, cli_json, json_lines, texts

ANA = ("--user", "ana")


def test_chat_takes_a_message_or_piped_lines_and_is_the_default_command():
    cli("chat", "I keep bees", *ANA, "--thread", "t1", "--channel", "sms", "--remember")
    cli("chat", "I own a kayak", "-u", "ana", "--no-remember")
    assert "I keep bees" in cli("Do I keep bees?", *ANA)
    assert texts(cli_json("memories", "list", *ANA)) == ["I keep bees"]
    assert cli_json("threads", "show", "t1", *ANA)[0]["channel"] == "sms"
    assert Path(".recollect/recollect.db").is_file()

    assert "我养了一只猫" in cli(stdin="我养了一只猫\n/new\n/help\n/memories\n")
    assert texts(cli_json("memories", "list", "--user", "local")) == ["我养了一只猫"]


def test_memories_are_added_searched_edited_restored_and_forgotten():
    city = ("--kind", "profile", "--field", "city", *ANA)
    old = cli_json("memories", "add", "Lives in Leeds", *city)
    new = cli_json("memories", "add", "Lives in Porto", *city, "--importance", "0.9", "--pin")
    assert_has(new, harness.MEMORY)
    assert (new["field"], new["importance"], new["pinned"]) == ("city", 0.9, True)

    [hit] = cli_json("memories", "search", "Porto", "--limit", "1", *ANA)
    assert_has(hit, f"{harness.MEMORY} score relevance why")
    assert new["id"] in cli("memories", "search", "Porto", "--explain", *ANA)

    edited = cli_json("memories", "edit", new["id"], "Lives in Braga", "--unpin", *ANA)
    assert (edited["text"], edited["pinned"]) == ("Lives in Braga", False)
    assert cli_json("memories", "edit", new["id"], "--pin", *ANA)["pinned"]
    assert_has(cli_json("memories", "history", new["id"], *ANA)[0], f"{harness.EVENT} id text")

    assert cli_json("memories", "restore", old["id"], *ANA)["status"] == "current"
    replaced = cli_json("memories", "list", "--kind", "profile", "--status", "replaced", *ANA)
    assert texts(replaced) == ["Lives in Braga"]
    assert cli_json("memories", "forget", old["id"], *ANA)["forgotten"] == old["id"]
    assert cli_json("memories", "list", *ANA) == []


def test_memories_are_reviewed(monkeypatch):
    monkeypatch.setenv("REVIEW", "all")
    cli("chat", *ANA, stdin="I keep bees\nI own a kayak\n")
    bees, kayak = cli_json("memories", "review", *ANA)
    assert cli_json("memories", "approve", bees["id"], *ANA)["status"] == "current"
    cli("memories", "reject", kayak["id"], *ANA)
    assert texts(cli_json("memories", "list", "--status", "all", *ANA)) == ["I keep bees"]


def test_all_failed_writes_are_listed_and_retried():
    cli("memories", "import", harness.FIXTURES / "export.jsonl")
    [failed] = cli_json("memories", "failed", "-u", "李明")
    assert_has(failed, harness.FAILED)
    cli("memories", "retry", "-u", "李明")
    assert cli_json("memories", "failed", "-u", "李明") == []


def test_a_user_is_exported_erased_and_imported():
    cli("chat", "I keep bees", *ANA)
    assert json_lines(cli("memories", "export", "--json", *ANA))[0]["text"] == "I keep bees"
    cli("memories", "export", "ana.jsonl", "--threads", *ANA)
    cli("memories", "erase", *ANA, exits=2)
    assert cli_json("memories", "erase", "--yes", *ANA)["erased"] == "ana"
    assert cli("memories", "export", "--all") == ""

    imported = cli_json("memories", "import", "ana.jsonl", "--user", "bo")
    assert_has(imported, harness.IMPORTED)
    assert imported["users"] == ["bo"]
    assert texts(cli_json("memories", "list", "-u", "bo")) == ["I keep bees"]
    assert len(cli_json("threads", "-u", "bo")) == 1


def test_plain_lines_and_old_chats_are_imported():
    line = {"text": "I moved to Porto", "user": "ana", "speaker": "Ana", "thread": "t1"}
    line |= {"said_at": "2025-03-09T14:00:00Z", "kind": "episode"}
    cli("memories", "import", "-", stdin=json.dumps(line))
    chat = '{"role": "user", "content": "I keep bees"}\n{"role": "assistant", "content": "I see."}'
    cli("memories", "import", "-", "--extract", *ANA, stdin=chat)
    moved, bees = json_lines(cli("memories", "export", *ANA))[:2]
    assert harness.losses(line, moved) == []
    assert texts(cli_json("memories", "list", *ANA)) == [moved["text"], "I keep bees"]
    assert bees["user"] == "ana"


def test_threads():
    cli("chat", "I keep bees", "--thread", "t1", *ANA)
    [thread] = cli_json("threads", "list", *ANA)
    assert_has(thread, harness.THREAD)
    assert "t1" in cli(*ANA, "threads")
    assert "I keep bees" in cli("threads", *ANA, "show", "t1")
    assert_has(cli_json("threads", "checkpoints", "t1", *ANA)[0], harness.CHECKPOINT)
    cli("threads", "delete", "t1", *ANA)
    assert cli_json("threads", *ANA) == []


def test_playbooks():
    Path("playbooks.yaml").write_text(harness.PLAYBOOKS)
    cli("playbooks", "load", "playbooks.yaml")
    [playbook] = cli_json("playbooks", "list")
    assert playbook["field"] == "Refunds"
    cli("playbooks", "remove", playbook["id"])
    assert cli_json("playbooks", "list") == []


def test_upkeep():
    cli("memories", "import", harness.FIXTURES / "export.jsonl")
    assert_has(cli_json("tidy", "--dry-run"), harness.TIDIED)
    assert cli_json("tidy")["finished_writes"] == 1
    cli("reindex")
    assert "database" in cli("doctor")


def test_help_succeeds_bad_input_exits_with_2_and_other_failures_with_1():
    assert "memories" in cli("--help")
    assert "memories" in cli("-h")
    cli("memories", "list", "--status", "no such status", exits=2)
    cli("memories", "forget", "missing", exits=1)
