"""Where records come from. Only a source knows what its position means; see `base`."""
