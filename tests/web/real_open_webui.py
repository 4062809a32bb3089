"""The real Open WebUI, set up as docs/reference/clients.md says, and driven through its page.

Its name keeps this file out of the default run. Run it with:

    TEST_OPEN_WEBUI=path/to/bin/open-webui uv run pytest tests/web/real_open_webui.py
"""

import asyncio
import itertools
import os
import re
import shlex
import shutil
import socket
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
from playwright.async_api import async_playwright, expect

from tests.web.serving import open_site, token
from tests.web.test_completions import BEES, CANOE, ROWS, SAILS, stored

expect.set_options(timeout=60_000)

OFFLINE = {
    **dict.fromkeys(["OFFLINE_MODE", "HF_HUB_OFFLINE", "DO_NOT_TRACK"], "true"),
    **dict.fromkeys(["ANONYMIZED_TELEMETRY", "ENABLE_COMMUNITY_SHARING"], "false"),
    "ENABLE_OLLAMA_API": "false",
    # With these it loads no embedder, and pastes a file in whole.
    "RAG_EMBEDDING_ENGINE": "openai",
    "BYPASS_EMBEDDING_AND_RETRIEVAL": "true",
}
LOOPBACK_ONLY = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def documented_variables(api_url):
    manual = (Path(__file__).parents[2] / "docs/reference/clients.md").read_text()
    block = re.search(r"```dotenv\n(.*?)```", manual, re.DOTALL)[1]
    block = block.replace("http://HOST:8000/", api_url.removesuffix("api/"))
    block = block.replace("TOKEN", token("webui", service=True))
    return dict(setting.split("=", 1) for setting in shlex.split(block, comments=True))


@asynccontextmanager
async def open_webui(api_url, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    places = {"PATH": os.environ["PATH"], "HOME": str(folder), "DATA_DIR": str(folder)}
    variables = {**places, **OFFLINE, **documented_variables(api_url)}
    variables["RAG_OPENAI_API_BASE_URL"] = variables["OPENAI_API_BASE_URL"]
    command = [os.environ["TEST_OPEN_WEBUI"], "serve", "--host", "127.0.0.1", "--port", str(port)]
    process = await asyncio.create_subprocess_exec(*command, env=variables, cwd=folder)
    try:
        async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
            async with asyncio.timeout(240):
                while process.returncode is None:
                    with suppress(httpx.ConnectError):
                        await client.get("/health")
                        break
                    await asyncio.sleep(1)
            yield client
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


async def accounts(webui, *names):
    """Sign up an admin, who adds these ordinary users."""

    async def add(path, name, **options):
        body = {"name": name, "email": f"{name}@example.com", "password": "a test", "role": "user"}
        return (await webui.post(f"/api/v1/auths/{path}", json=body, **options)).json()

    admin = {"Authorization": f"Bearer {(await add('signup', 'admin'))['token']}"}
    return [await add("add", name, headers=admin) for name in names]


class Person:
    def __init__(self, page, account, site, turns):
        self.page, self.id, self._site, self._turns = page, account["id"], site, turns

    async def reply_to(self, action):
        """Do something that starts a turn, and return its reply once the page has all of it."""
        reply = f"Reply {len(self._turns) + 1}."
        await action
        await expect(self.page.locator(".chat-assistant").last).to_contain_text(reply)
        await expect(self.page.locator("#continue-response-button").last).to_be_visible()
        return reply

    async def say(self, text):
        await self.page.locator("#chat-input").fill(text)
        return await self.reply_to(self.page.locator("#send-message-button").click())

    async def edit(self, old, new):
        message = await self._message(old)
        await message.get_by_label("Edit").click()
        await self.page.locator("textarea[id^=message-edit-]").fill(new)
        return await self.reply_to(self.page.locator("#confirm-edit-message-button").click())

    async def previous_version_of(self, text):
        await (await self._message(text)).get_by_label("Previous message").click()

    async def regenerate(self, choice):
        await self.page.get_by_label("Regenerate").last.click()
        return await self.reply_to(self.page.get_by_text(choice).click())

    async def memories(self):
        return (await stored(self._site, self.id))[0]

    async def transcripts(self):
        threads = self._site.agent.threads(self.id)
        listed = await threads.list()
        return [[entry["text"] for entry in await threads.transcript(t["id"])] for t in listed]

    async def _message(self, text):
        message = self.page.locator(".user-message", has_text=text)
        await message.hover()
        return message


async def test_open_webui_as_the_docs_set_it_up(tmp_path):
    turns, numbers = [], itertools.count(1)

    def reply(prompt):
        if "### Task:" in prompt[-1].text:
            return '{"title": "A title", "tags": [], "follow_ups": [], "queries": []}'
        turns.append("\n".join(message.text for message in prompt))
        return f"Reply {next(numbers)}."

    async with (
        open_site(reply=reply, rate_limit=1000) as site,
        site.listening() as url,
        open_webui(url, tmp_path) as webui,
        async_playwright() as playwright,
    ):
        chromium = shutil.which("chromium")
        browser = await playwright.chromium.launch(executable_path=chromium, args=LOOPBACK_ONLY)

        async def signed_in(account):
            page = await browser.new_page(locale="en-US")
            page.set_default_timeout(60_000)
            await page.add_init_script(f"localStorage.token = '{account['token']}'")
            await page.goto(str(webui.base_url))
            await expect(page.get_by_label("Selected model: recollect")).to_be_visible()
            return Person(page, account, site, turns)

        ana, bo = [await signed_in(account) for account in await accounts(webui, "ana", "bo")]

        # Two users
        first = [BEES, await ana.say(BEES), ROWS, await ana.say(ROWS), SAILS, await ana.say(SAILS)]
        await bo.say("Who would keep bees?")
        assert BEES not in turns[-1]
        assert (await ana.memories(), await ana.transcripts()) == ([BEES, ROWS, SAILS], [first])

        # Regenerate, plainly and with guidance
        first[-1] = await ana.regenerate("Try Again")
        assert await ana.transcripts() == [first]
        first[-1] = await ana.regenerate("More Concise")
        assert "More Concise" in turns[-1]
        assert (await ana.memories(), await ana.transcripts()) == ([BEES, ROWS, SAILS], [first])

        # Edit
        second = [*first[:2], CANOE, await ana.edit(ROWS, CANOE)]
        assert (await ana.memories(), await ana.transcripts()) == ([CANOE, BEES], [second])

        # Return to the first branch
        await ana.previous_version_of(CANOE)
        first += ["Thanks", await ana.say("Thanks")]
        assert CANOE not in turns[-1]
        assert (await ana.memories(), await ana.transcripts()) == ([BEES, ROWS, SAILS], [first])

        # Continue
        first[-1] += " " + await ana.reply_to(ana.page.locator("#continue-response-button").click())
        await expect(ana.page.locator(".chat-assistant").last).to_contain_text(first[-1])
        assert await ana.transcripts() == [first]

        # A file, in its own turn and the next
        file = {"name": "cv.txt", "mimeType": "text/plain", "buffer": b"I am a pilot."}
        async with ana.page.expect_response(re.compile("/process/status")) as processed:
            await ana.page.locator("input[type=file]").first.set_input_files(file)
        await (await processed.value).finished()
        for text in "I wrote this", "Thank you":
            first += [text, await ana.say(text)]
            assert "I am a pilot" in turns[-1]
        assert await ana.transcripts() == [first]
        remembered = await ana.memories()
        assert remembered == [BEES, ROWS, SAILS, "I wrote this"]

        # A temporary chat
        await ana.page.goto(str(webui.base_url))
        await ana.page.locator("#temporary-chat-button").click()
        await ana.say("I take lithium")
        await ana.say("Do I keep bees?")
        assert "I take lithium" in turns[-1] and BEES in turns[-1]
        assert (await ana.memories(), await ana.transcripts()) == (remembered, [first])

        # Titles and tags were asked for, and made no thread
        assert len(site.agent.model.prompts) > len(turns)
        assert [len(transcript) for transcript in await bo.transcripts()] == [2]
