"""Every struct of the saved formats. docs/state.md describes it for readers of the files.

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
    IdBlock,
    Saved,
    SavedCells,
    SavedCounter,
    SavedCountWindow,
    SavedDecayWindow,
    SavedJoin,
    SavedMetric,
    SavedTimeWindow,
    Session,
    Shard,
)

__all__ = [
    "FORMAT",
    "LIVE_VERSION",
    "VERSION",
    "Checkpoint",
    "Document",
    "Due",
    "FileMark",
    "Firing",
    "Group",
    "IdBlock",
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
    "SavedJoin",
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
    "Session",
    "Shard",
]

FORMAT = "streamprf"
VERSION = 1  # of a single document: what `save`, a pickle and a merge write
LIVE_VERSION = 2  # of the state of a run or a `Monitor`
