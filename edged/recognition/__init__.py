"""Looks in, verdicts out."""

from edged.recognition.decision import Candidate, Verdict
from edged.recognition.evidence import Evidence
from edged.recognition.index import Index, Stage, Subject, TemplateLoader
from edged.recognition.quality import UNCLEAR, Quality, assess, promise
from edged.recognition.recogniser import SUPPORT, Recogniser

__all__ = [
    "SUPPORT",
    "UNCLEAR",
    "Candidate",
    "Evidence",
    "Index",
    "Quality",
    "Recogniser",
    "Stage",
    "Subject",
    "TemplateLoader",
    "Verdict",
    "assess",
    "promise",
]
