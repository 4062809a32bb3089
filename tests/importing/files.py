"""Small files in other systems' shapes, and ways to import and read them."""

import io
import json
from zipfile import ZIP_DEFLATED, ZipFile


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()


def bring(agent, content, **options):
    options = {"default_user": "ana", **options}
    return agent.engine.import_file(io.BytesIO(as_bytes(content)), **options)


def lines(*rows):
    return "\n".join(map(json.dumps, rows))


def zipped(members, compression=ZIP_DEFLATED):
    with ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


async def said(agent, thread, user="ana"):
    return [(e["role"], e["text"]) for e in await agent.memory(user).threads.transcript(thread)]


def node(parent, role, *parts, at=None, type_="text", **more):
    content = {"content_type": type_, "parts": parts}
    message = {"author": {"role": role}, "create_time": at, "content": content, **more}
    return {"parent": parent, "message": message}


def chatgpt(id_, *texts, **more):
    """A chat in which the user and the assistant take turns."""
    mapping = {"0": {"parent": None, "message": None}}
    for n, text in enumerate(texts):
        mapping[str(n + 1)] = node(str(n), ("user", "assistant")[n % 2], text, at=1.7e9 + n)
    return {"id": id_, "mapping": mapping, "current_node": str(len(texts)), **more}
