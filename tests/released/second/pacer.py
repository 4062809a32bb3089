"""The profile of the release's fork guide that takes its tools from an MCP server."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from langchain_mcp_adapters.client import MultiServerMCPClient

from graph.profile import Profile

script = str(Path(__file__).with_name("pace_server.py"))
client = MultiServerMCPClient(
    {"pace": {"transport": "stdio", "command": sys.executable, "args": [script]}}
)
with ThreadPoolExecutor() as pool:  # a profile may be imported while an event loop is running
    tools = pool.submit(asyncio.run, client.get_tools()).result()

PROFILE = Profile(persona="You are a running coach.", tools=tools)
