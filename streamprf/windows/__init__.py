"""Windows over any counter. Each always equals a recount of the events that it covers. No I/O."""
