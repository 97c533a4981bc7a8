"""The loop that ties inputs, engine and outputs together, and the order in which it commits."""
