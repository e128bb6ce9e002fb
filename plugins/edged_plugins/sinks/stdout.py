"""Events as lines on standard output."""

import json
import sys

from edged.api import Context, Event, Sink, SinkOptions


class Stdout:
    def send(self, event: Event) -> None:
        sys.stdout.write(json.dumps(event.payload()) + "\n")
        sys.stdout.flush()

    def close(self) -> None:
        """Each line has been flushed, and the stream is not ours to close."""


class StdoutOptions(SinkOptions):
    """Camera and door events, one JSON object a line."""

    use = "stdout"
    default = True

    def build(self, context: Context) -> Sink:
        return Stdout()
