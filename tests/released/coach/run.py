from memory.kinds.kind import Kind

RUN = Kind("run", "A run that the user has done, with its distance.")
