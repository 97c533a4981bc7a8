"""Every struct of the saved format, version 1. docs/state.md describes it for readers of the files.

A struct may gain a field that has a default, and a field a further form beside its old ones.
Any other change needs a new `VERSION` and a migration.
Times and durations are microseconds, unless a comment says otherwise.
"""

from streamprf.state.format.positions import (
    Layout,
    MessageMark,
    OpenLine,
    PackedLogs,
    SavedCursor,
    SavedLog,
    SavedObject,
    SavedObjects,
    SavedPartition,
    SavedTopic,
)
from streamprf.state.format.progress import (
    Checkpoint,
    Due,
    Firing,
    JoinSpan,
    Lead,
    Moment,
    Onset,
    Progress,
    SavedDetector,
    SavedMonitor,
    SavedOutbox,
    SavedOutput,
    SavedWatch,
)
from streamprf.state.format.runs import (
    FileMark,
    Group,
    Mark,
    SavedBoundaries,
    SavedCounts,
    SavedPlan,
    SavedRule,
    SavedRun,
    SavedStep,
    SavedWindowSpec,
)
from streamprf.state.format.shards import (
    Document,
    Saved,
    SavedCells,
    SavedCounter,
    SavedCountWindow,
    SavedDecayWindow,
    SavedMetric,
    SavedTimeWindow,
    Shard,
)

__all__ = [
    "FORMAT",
    "VERSION",
    "Checkpoint",
    "Document",
    "Due",
    "FileMark",
    "Firing",
    "Group",
    "JoinSpan",
    "Layout",
    "Lead",
    "Mark",
    "MessageMark",
    "Moment",
    "Onset",
    "OpenLine",
    "PackedLogs",
    "Progress",
    "Saved",
    "SavedBoundaries",
    "SavedCells",
    "SavedCountWindow",
    "SavedCounter",
    "SavedCounts",
    "SavedCursor",
    "SavedDecayWindow",
    "SavedDetector",
    "SavedLog",
    "SavedMetric",
    "SavedMonitor",
    "SavedObject",
    "SavedObjects",
    "SavedOutbox",
    "SavedOutput",
    "SavedPartition",
    "SavedPlan",
    "SavedRule",
    "SavedRun",
    "SavedStep",
    "SavedTimeWindow",
    "SavedTopic",
    "SavedWatch",
    "SavedWindowSpec",
    "Shard",
]

FORMAT = "streamprf"
VERSION = 1
