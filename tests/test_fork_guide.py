"""Follow docs/guide/make-it-your-own.md in a copy of the project, and run what it builds.

tests/starter follows the same page in a project from `make new`, and runs its shell commands too.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import run_script

ROOT = Path(__file__).parents[1]
BLOCKS = re.findall(
    r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / "docs/guide/make-it-your-own.md").read_text("utf-8")
)


def follow(language, block, fork):
    heading, _, body = block.partition("\n")
    if language == "python":
        (fork / heading.removeprefix("# ")).write_text(body, "utf-8")
    elif language == "diff":
        path = fork / heading.removeprefix("--- ")
        text = path.read_text("utf-8")
        for hunk in body.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            old, new = ("".join(x[1:] for x in lines if x[0] != sign) for sign in "+-")
            assert text.count(old) == 1, f"The guide no longer fits {path.name}:\n{old}"
            if not all(line in text for line in new.splitlines()):  # a fork may have followed it
                text = text.replace(old, new)
        path.write_text(text, "utf-8")


@pytest.fixture(scope="module")
def fork(tmp_path_factory):
    """It has no examples, so nothing that the guide uses can depend on them."""
    fork = tmp_path_factory.mktemp("fork")
    for folder in "app", "graph", "memory", "nodes", "state", "tests":
        shutil.copytree(ROOT / folder, fork / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in *ROOT.glob("*.py"), ROOT / "pyproject.toml":
        shutil.copy(file, fork)
    for language, block in BLOCKS:
        follow(language, block, fork)
    return fork


def test_the_guides_own_tests_pass(fork):
    files = re.findall(r"(?m)^# (tests/.*)", "".join(block for _, block in BLOCKS))
    command = [sys.executable, "-m", "pytest", *files]
    done = subprocess.run(command, cwd=fork, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "5 passed" in done.stdout, done.stdout + done.stderr


def test_the_cli_runs_the_guides_profile(fork):
    env = os.environ | {"PROFILE": "graph.coach", "EMBEDDINGS": "none"}
    arguments = ["chat", "--set", "goal=10k", "I run on Sundays"]
    done = run_script(fork / "main.py", *arguments, cwd=fork, env=env)
    assert done.returncode == 0 and "remembered: I run on Sundays" in done.stderr, done.stderr
