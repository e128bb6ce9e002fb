"""Locks every door from outside the daemon, which cannot do so once it is killed."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from edged.api import Context
from edged.config.files import read_tables
from edged.config.schema import Config
from edged.registry import Registry
from edged.registry.tables import Problems, describe
from edged.services.door.options import DoorRelay


def release_relays(config_path: Path, registry: Registry | None = None) -> Iterator[tuple[str, str | None]]:
    """(door, what went wrong) for each relay. A mistake elsewhere in the config must not stop this."""
    tables, base_dir = read_tables(config_path), config_path.parent.absolute()
    data_dir = base_dir / str(tables.get("data_dir", Config.model_fields["data_dir"].default))
    context = Context(data_dir / "cache", data_dir / "models")
    doors = tables.get("door")
    for name, table in doors.items() if isinstance(doors, dict) else ():
        if not isinstance(table, dict) or "relay" not in table:
            continue
        try:
            options = DoorRelay.model_validate(
                {"relay": table["relay"]}, context={"base_dir": base_dir, "registry": registry}
            )
            if options.relay:
                options.relay.build(context).close()
        except ValidationError as error:
            yield name, str(Problems(describe(error, DoorRelay)))
        except Exception as error:  # noqa: BLE001 - one relay's fault must not spare the next
            yield name, str(error)
        else:
            yield name, None
