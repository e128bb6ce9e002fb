"""Prometheus metrics. They hold counts, never names."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from pydantic import Field

from edged.api import Options, Service, UserError
from edged.services.context import NodeContext

_PER_CAMERA = (
    (False, "camera_online", "online", "Whether pictures are arriving."),
    (False, "camera_faces", "visits", "Faces in view."),
    (False, "camera_asleep", "asleep", "Whether it is quiet, and most of its video is not decoded."),
    (True, "frames", "frames", "Frames read."),
    (True, "frames_skipped", "skipped", "Frames that gave way to a newer one."),
    (True, "camera_outages", "reconnects", "Times that the camera went offline."),
    (True, "pipeline_seconds", "busy_s", "Time spent on frames."),
)
"""Whether it only ever rises, its name, its field of `CameraHealth`, and its meaning."""


class MetricsOptions(Options):
    host: str = Field(default="127.0.0.1", description="Where Prometheus metrics are served, with no login.")
    port: int = Field(default=9464, ge=1, le=65535, description="Their port.")


class Metrics(Service):
    """The client library is imported only here, since every command reads this module's options."""

    def __init__(self, node: NodeContext, options: MetricsOptions, events: Counter[tuple[str, str]]) -> None:
        self._node, self._options, self._events = node, options, events
        self._listening = ExitStack()
        self._stop_retrying = node.faults.retrying("metrics", self._listen)

    def close(self) -> None:
        self._stop_retrying()
        self._listening.close()

    def _listen(self) -> None:
        from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server

        host, port, registry = self._options.host, self._options.port, CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        try:
            server, _ = start_http_server(port, host, registry)
        except OSError as error:
            raise UserError(f"cannot listen on {host}:{port}: {error.strerror}") from None
        self._listening.callback(server.server_close)
        self._listening.callback(server.shutdown)

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        health = self._node.health()
        yield GaugeMetricFamily("edged_troubles", "Parts of the node with a fault.", len(health.troubles))
        yield GaugeMetricFamily("edged_people", "People being looked for.", health.people)
        yield CounterMetricFamily(
            "edged_events_dropped", "Events lost by the outbox or a sink.", health.dropped
        )
        if health.broker is not None:
            yield GaugeMetricFamily("edged_broker_connected", "Whether MQTT is connected.", health.broker)
            yield GaugeMetricFamily("edged_outbox_events", "Events that wait for the broker.", health.outbox)
        for rises, name, field, meaning in _PER_CAMERA:
            kind = CounterMetricFamily if rises else GaugeMetricFamily
            family = kind(f"edged_{name}", meaning, labels=["camera"])
            for camera, figures in health.cameras.items():
                family.add_metric([camera], float(getattr(figures, field)))
            yield family
        events = CounterMetricFamily("edged_events", "Events decided.", labels=["camera", "event_type"])
        for labels, count in self._events.copy().items():
            events.add_metric(labels, count)
        yield events
