"""What the nodes rest on. A first reading can skip it."""
