"""Events in, snapshots out: groups, cadence and alerts. No files, and no clock."""
