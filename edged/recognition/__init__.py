"""Faces in, verdicts out. Nothing here keeps any state about a visit."""

from edged.recognition.index import ChainStage, Index, Subject
from edged.recognition.recogniser import Recogniser

__all__ = ["ChainStage", "Index", "Recogniser", "Subject"]
