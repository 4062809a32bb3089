"""A file that is sent to a server for one user, and may reach no other."""

import asyncio

from ..errors import BadInput
from ..user import UserMemory
from ..writing.writer import Writer
from .import_format import read_lines
from .importing import Imported, Importer

_MOST_REVIEWED = 1000


async def import_upload(
    writer: Writer, memory: UserMemory, body: bytes, *, review: bool
) -> Imported:
    lines = body.splitlines()
    batches = await asyncio.to_thread(read_lines, lines, writer.checks)
    if None in batches or len(batches.keys() - {""}) > 1:
        raise BadInput("The file holds playbooks or several users. Import it with the CLI.")
    if not review:
        return await Importer(writer, memory.store.base, tenant=memory.tenant).run(
            lines, user_id=memory.user_id
        )

    # An end user's file can claim any status, source or history, so only its words are taken.
    records = [record for batch in batches.values() for record in batch.memories.values()]
    if len(records) > _MOST_REVIEWED:
        raise BadInput(
            f"Only an operator may import more than {_MOST_REVIEWED:,} memories at once."
        )
    result, now = Imported(users=[memory.user_id]), writer.checks.clock()
    known = {record.text for record in await memory.list(status="all")}
    for record in records:
        if record.text in known or record.status_at(now) not in {"current", "held"}:
            result.skipped += 1
            continue
        try:
            memory.check_field_name(record.field)
            added = await memory.add(record.text, kind=record.kind, field=record.field, review=True)
            known.add(added.text)
            result.added += 1
        except BadInput as error:
            result.warnings.append(f"A line was left out. {error}")
    return result
