"""Prometheus metrics. They hold counts, never names."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from edged.api import UserError
from edged.config.metrics import MetricsOptions
from edged.runtime.node import Node

_PER_CAMERA = (
    (GaugeMetricFamily, "camera_online", "online", "Whether pictures are arriving."),
    (GaugeMetricFamily, "camera_faces", "visits", "Faces in view."),
    (CounterMetricFamily, "frames", "frames", "Frames read."),
    (CounterMetricFamily, "frames_skipped", "skipped", "Frames that gave way to a newer one."),
    (CounterMetricFamily, "camera_outages", "reconnects", "Times that the camera went offline."),
    (CounterMetricFamily, "pipeline_seconds", "busy_s", "Time spent on frames."),
)


class _NodeCollector(Collector):
    def __init__(self, node: Node) -> None:
        self._node = node

    def collect(self) -> Iterator[Metric]:
        health = self._node.health()
        yield GaugeMetricFamily("edged_troubles", "Parts of the node with a fault.", len(health.troubles))
        yield GaugeMetricFamily("edged_people", "People being looked for.", health.people)
        yield CounterMetricFamily(
            "edged_events_dropped", "Events lost by the outbox or a sink.", health.dropped
        )
        if health.broker is not None:
            yield GaugeMetricFamily("edged_broker_connected", "Whether MQTT is connected.", health.broker)
            yield GaugeMetricFamily("edged_outbox_events", "Events that wait for the broker.", health.outbox)
        for kind, name, field, meaning in _PER_CAMERA:
            family = kind(f"edged_{name}", meaning, labels=["camera"])
            for camera, figures in health.cameras.items():
                family.add_metric([camera], float(getattr(figures, field)))
            yield family
        events = CounterMetricFamily("edged_events", "Events decided.", labels=["camera", "event_type"])
        for labels, count in self._node.outlets.counts.copy().items():
            events.add_metric(labels, count)
        yield events


def serve(node: Node, options: MetricsOptions) -> Callable[[], None]:
    """Returns the function that stops serving."""
    registry = CollectorRegistry()
    registry.register(_NodeCollector(node))
    ProcessCollector(registry=registry)
    undo, listening = ExitStack(), ExitStack()

    def listen() -> None:
        try:
            server, _ = start_http_server(options.port, options.host, registry)
        except OSError as error:
            raise UserError(f"cannot listen on {options.host}:{options.port}: {error.strerror}") from None
        listening.callback(server.server_close)
        listening.callback(server.shutdown)

    undo.enter_context(listening)
    undo.callback(node.troubles.retrying("metrics", listen))
    return undo.close
