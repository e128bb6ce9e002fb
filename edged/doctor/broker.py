"""Whether the broker lets this node in, and lets it publish."""

from edged.api import Unavailable, UserError
from edged.config import Config
from edged.doctor.finding import Finding, failed, ok
from edged.mqtt.connection import guest_connection

_FIXES = {
    "not trusted": "set `ca_file` to the authority that signed the certificate, and `host` to a name in it",
    "refused this node": "check `username` and `password` in [mqtt] against the broker's accounts",
    "no answer in MQTT": "port 8883 usually needs `tls = true`, and port 1883 `tls = false`",
}
_OTHERWISE = (
    "check `host`, `port` and `tls` in [mqtt], and that the broker runs. "
    "Mosquitto serves only its own machine until it is given a `listener`: see deploy/mosquitto"
)


def check_broker(config: Config) -> Finding:
    options, node = config.mqtt, config.node
    if options is None:
        return ok("broker", "none: there is no [mqtt] table")
    try:
        with guest_connection(options, node) as connection:
            try:
                connection.deliver(f"edged/{node}/doctor", b"")
            except (Unavailable, UserError) as error:
                fix = f"let it write edged/{node}/#. With deploy/mosquitto's ACL, `username` must be {node!r}"
                return failed("broker", str(error), fix)
    except UserError as error:
        return failed("broker", str(error), "supply that file, or correct its path in [mqtt]")
    except Unavailable as error:
        fix = next((fix for sign, fix in _FIXES.items() if sign in str(error)), _OTHERWISE)
        return failed("broker", str(error).removeprefix("broker "), fix)
    host, port = options.address
    return ok("broker", f"{host}:{port} took a message, {'with' if options.encrypted else 'without'} TLS")
