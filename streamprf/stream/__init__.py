"""Events in, snapshots and alert events out. No files; the wall clock is handed in."""
