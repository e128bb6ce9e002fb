"""The node measures its own rate for strangers, and tightens its thresholds if that is too high."""
