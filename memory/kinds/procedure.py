from .kind import Kind

PROCEDURE = Kind("procedure", "A team playbook, loaded by an operator.", from_chat=False)
