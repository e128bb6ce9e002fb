"""Rosters: lists of people, kept in a spreadsheet."""

from edged.enrolment.roster.apply import RosterImport
from edged.enrolment.roster.photos import PhotoFolder
from edged.enrolment.roster.sheet import Sheet, read_sheet

__all__ = ["PhotoFolder", "RosterImport", "Sheet", "read_sheet"]
