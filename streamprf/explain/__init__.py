"""Why a score moved."""
