"""The engine for code that is not async."""

import inspect
import subprocess
import sys

from langgraph.store.base import BaseStore

from memory import BlockingMemory
from tests.scripts import ROOT

FORKS = """
import os, sys
from memory import BadInput, BlockingMemory

engine = BlockingMemory(embeddings="none", data_dir=sys.argv[1])
ana = engine.user("ana")
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
    print(ana.add("I keep bees").text)
else:
    for call in (lambda: engine.users(), lambda: ana.list()):
        try:
            call()
        except BadInput as error:
            print(error)
"""


def test_every_part_of_the_engine_returns_results(tmp_path):
    with BlockingMemory(data_dir=tmp_path, embeddings="none") as engine:
        ana = engine.user("ana")
        chat = [("user", "Which honey is best?"), ("assistant", "Try heather honey.")]
        ana.remember([{"role": role, "content": text} for role, text in chat], "t")
        engine.flush()

        found = ana.conversations.search("heather honey")
        assert not inspect.isawaitable(found) and "heather" in str(found)
        bees = ana.add("I keep bees")
        assert engine.mentions(ana, bees.id).find() == []  # a part can be passed back in
        assert isinstance(engine.store, BaseStore)


def test_after_a_fork_the_child_gets_a_clear_error_and_the_parent_goes_on(tmp_path):
    command = [sys.executable, "-c", FORKS, tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)

    assert done.stdout.count("Make one in each worker process") == 2, done.stderr
    assert done.stdout.endswith("I keep bees\n")
