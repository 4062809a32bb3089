"""The page in real Chromium, against the real server, a real database and a mock provider."""

import asyncio
import os
import shutil
import socket
from contextlib import AsyncExitStack
from functools import partial

import pytest
import pytest_asyncio
import uvicorn
from playwright.async_api import async_playwright, expect
from starlette.applications import Starlette
from starlette.routing import Mount

from app.web.server import create_app
from graph.agent import open_agent
from graph.testing import ScriptedModel
from settings import Settings
from tests import databases
from tests.model_server import model_server
from tests.web.page.site import NOTHING, Site, playing

expect.set_options(timeout=20_000)

# Nobody looks at these windows, so Chromium need not start a GPU or a process for each page.
_LIGHT = ["--disable-gpu", "--disable-software-rasterizer", "--disable-site-isolation-trials"]


@pytest_asyncio.fixture(scope="package", loop_scope="package")
async def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium, args=_LIGHT)


@pytest_asyncio.fixture(scope="package", loop_scope="package")
async def usual_page(browser):
    """A new window is slow to open, so tests that ask for no other share this one."""
    return await browser.new_page(locale="en-US")


@pytest.fixture
def database(request, tmp_path):
    """SQLite, unless the test is marked `on_postgres`."""
    with databases.fresh(getattr(request, "param", "sqlite"), tmp_path) as variables:
        yield variables["DATABASE_URL"]


@pytest_asyncio.fixture(loop_scope="package")
async def serve(browser, usual_page, database):
    """Serves under a prefix, as `langgraph dev` does. A script error or a CSP refusal fails."""
    faults = []

    def note_refusal(line):
        if "Security Policy" in line.text:
            faults.append(line)

    async with AsyncExitStack() as stack:

        async def start(*extractions, replies=("Noted.",), profile=None, window=None, **given):
            provider, _ = stack.enter_context(model_server(playing(replies)))
            given |= {name.lower(): value for name, value in provider.items()}
            settings = Settings(database_url=database, embeddings="none", **given)
            extractor = ScriptedModel(*extractions or [NOTHING])
            agent = await stack.enter_async_context(
                open_agent(settings, memory_model=extractor, profile=profile)
            )
            app = Starlette(routes=[Mount("/recollect", create_app(agent, settings))])
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(app, log_config=None))
            running = asyncio.create_task(server.serve([listener]))
            stack.push_async_callback(asyncio.wait_for, running, 20)
            stack.callback(setattr, server, "should_exit", True)
            for step in (*replies, *extractions):
                stack.callback(getattr(step, "release", lambda: None))
            page = await (await browser.new_context(**window)).new_page() if window else usual_page
            stack.push_async_callback(page.context.close if window else partial(_wipe, page))
            for name, handler in (("pageerror", faults.append), ("console", note_refusal)):
                page.on(name, handler)
                stack.callback(page.remove_listener, name, handler)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/recollect/"
            return Site(agent, settings, page, url)

        yield start
    assert not faults


async def _wipe(page):
    await page.unroute_all()
    await page.evaluate("localStorage.clear(); sessionStorage.clear()")
    await page.goto("about:blank")
