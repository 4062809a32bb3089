"""Real processes that start at once: each is forked from one that has done the slow imports."""

import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

_PROJECT = Path(__file__).parent.parent
_OURS = {"about", "app", "errors", "graph", "memory", "nodes", "settings", "state", "tests"}

forking = multiprocessing.get_context("forkserver")
forking.set_forkserver_preload(["tests.preloaded"])


def run_script(script, *arguments, cwd, env, stdin=""):
    """Like `subprocess.run` on `python script`, with the output captured as text."""
    command = [str(script), *map(str, arguments)]
    with TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(stdin.encode())
        child = forking.Process(target=_as_main, args=(command, cwd, env, streams))
        child.start()
        try:
            child.join(120)
            assert child.exitcode is not None, f"{command} did not end"
        finally:
            child.kill()
        output = [stream.read_text("utf-8") for stream in streams[1:]]
    return subprocess.CompletedProcess(command, child.exitcode, *output)


def _as_main(command, cwd, env, streams):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_RDWR | os.O_CREAT), number)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.argv, folder = command, Path(command[0]).parent
    if folder != _PROJECT:  # a copy of the project, or another app, has modules of its own
        sys.path.insert(0, str(folder))
        for name in [name for name in sys.modules if name.partition(".")[0] in _OURS]:
            del sys.modules[name]
    runpy.run_path(command[0], run_name="__main__")
