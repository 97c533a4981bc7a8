"""Join predictions to truth that arrives in other logs."""
