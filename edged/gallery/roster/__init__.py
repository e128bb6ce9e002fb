"""Rosters: lists of people, kept in a spreadsheet."""

from edged.gallery.roster.apply import RosterImport
from edged.gallery.roster.photos import PhotoFolder
from edged.gallery.roster.sheet import Sheet, read_sheet

__all__ = ["PhotoFolder", "RosterImport", "Sheet", "read_sheet"]
