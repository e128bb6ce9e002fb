"""Visits on disk. It lies below the gallery, so that whichever process removes a person erases theirs."""

from edged.history.record import Correction, Filter, VisitRecord
from edged.history.store import HistoryStore

__all__ = ["Correction", "Filter", "HistoryStore", "VisitRecord"]
