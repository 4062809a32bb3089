"""`playbooks`: the team's procedures, which every user's turns can recall."""

from pathlib import Path

import typer

from app.cli.memories import Id
from app.cli.output import note, show_memories
from app.cli.session import AsJson, Tenant, run
from app.cli.transfer import read_file

commands = typer.Typer(help="Load the team's playbooks.", no_args_is_help=True)


@commands.command()
def load(file: Path, tenant: Tenant = None) -> None:
    """Add the playbooks in a YAML file. One with the same name is overwritten."""
    document = read_file(file)
    show_memories(run(lambda agent: agent.engine.tenant(tenant).playbooks.load(document)))


@commands.command("list")
def list_(tenant: Tenant = None, as_json: AsJson = False) -> None:
    """List the playbooks."""
    show_memories(run(lambda agent: agent.engine.tenant(tenant).playbooks.all()), as_json)


@commands.command()
def remove(id_: Id, tenant: Tenant = None) -> None:
    """Remove a playbook."""
    run(lambda agent: agent.engine.tenant(tenant).playbooks.remove(id_))
    note("Removed.")
