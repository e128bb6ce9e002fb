"""The [mqtt] table."""

from edged.api import Options


class MqttOptions(Options):
    pass
