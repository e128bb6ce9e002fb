"""Whether the daemon's user can reach what it needs, and others cannot reach what is private."""

import grp
import os
import pwd
import re
import stat
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from shlex import quote
from typing import Any, NamedTuple

from pydantic import BaseModel, SecretStr

from edged.api import StageOptions, UserError
from edged.config import Config
from edged.doctor.finding import Finding, advice, failed, ok
from edged.doctor.machine import nearest_folder
from edged.models import needed_by

_PART = "permissions"
_SERVICE_USER = "edged"
_CREDENTIAL = Path("/etc/edged/mqtt-password")
_HIDDEN_FROM_SERVICE = ("/home", "/root", "/tmp", "/var/tmp")


class SystemUser(NamedTuple):
    name: str
    switch: Mapping[str, Any]
    """What makes a subprocess run as this account."""

    def may(self, access: str, path: Path) -> bool:
        """`access` is r or w. The kernel answers, so ACLs and read-only disks count."""
        return not subprocess.run(["test", f"-{access}", path], check=False, **self.switch).returncode


def _daemon_user(data_dir: Path, is_service: bool) -> SystemUser:
    """Root checks for the service's user, or for whoever owns the data. Others can only check themselves."""
    if os.geteuid() == 0:
        with suppress(KeyError, OSError):
            user = pwd.getpwnam(_SERVICE_USER) if is_service else pwd.getpwuid(data_dir.stat().st_uid)
            groups = os.getgrouplist(user.pw_name, user.pw_gid)
            return SystemUser(
                user.pw_name, {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": groups}
            )
    try:
        return SystemUser(pwd.getpwuid(os.geteuid()).pw_name, {})
    except KeyError:  # A container's user may have no name.
        return SystemUser(str(os.geteuid()), {})


def _settings(key: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, StageOptions):
        yield key, value
    if isinstance(value, BaseModel | dict):
        for name, inner in dict(value).items():
            yield from _settings(f"{key}.{name}".lstrip("."), inner)
    elif isinstance(value, tuple) and value and isinstance(value[0], SecretStr):
        yield key, value[0]
    else:
        yield key, value


def _mode(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_mode
    return 0


def _data(data_dir: Path, models_dir: Path, user_account: SystemUser) -> Iterator[Finding]:
    folder = nearest_folder(data_dir)
    inside = [path for path in data_dir.rglob("*") if stat.S_ISREG(_mode(path)) or stat.S_ISDIR(_mode(path))]
    inside = [path for path in inside if not path.is_relative_to(models_dir)]  # Those are only read.
    owner = user_account.switch.get("user", os.geteuid())
    foreign = [path for path in inside if path.lstat().st_uid != owner] if folder == data_dir else []
    if blocked := next((path for path in (folder, *foreign) if not user_account.may("w", path)), None):
        fix = f"run `sudo chown -R {user_account.name}: {quote(str(data_dir))}`, or choose another `data_dir`"
        if blocked == data_dir and data_dir.stat().st_uid not in (0, owner) and not user_account.switch:
            fix = "it is another user's, perhaps the service's: run edged with sudo"
        if os.statvfs(folder).f_flag & os.ST_RDONLY:
            fix = "the disk is read-only, as happens when an SD card fails: see `dmesg`"
        yield failed(_PART, f"{user_account.name} cannot write {blocked}", fix)
    if _mode(data_dir) & stat.S_IXOTH and _mode(data_dir / "gallery.db") & stat.S_IROTH:
        yield failed(_PART, "every user can read the gallery", f"run `chmod 700 {quote(str(data_dir))}`")


def _device(path: Path, user_account: SystemUser) -> Iterator[Finding]:
    if user_account.may("w", path):
        return
    group = path.stat().st_gid
    if group and _mode(path) & stat.S_IWGRP:
        fix = f"give the user the group {group}; in Docker, with `group_add`"
        with suppress(KeyError):
            command = f"sudo usermod -aG {grp.getgrgid(group).gr_name} {user_account.name}"
            fix = f"run `{command}`, then restart edged or log in again"
    else:
        rule = f'KERNEL=="{path.resolve().name}", GROUP="video", MODE="0660"'
        fix = f"no group may use it: add `{rule}` to /etc/udev/rules.d/99-edged.rules, and reboot"
    yield failed(_PART, f"{user_account.name} cannot use {path}", fix)


def _hardware(settings: Mapping[str, object], user_account: SystemUser) -> Iterator[Finding]:
    """The devices that stages find for themselves. Root may open them where the daemon's user may not."""
    for key, stage in settings.items():
        try:
            devices = stage.device_files() if isinstance(stage, StageOptions) else []
        except UserError as error:
            yield failed(key.replace(".", " "), str(error), f"correct [{key}], or connect its hardware")
            continue
        for path in devices:
            if str(path) not in settings.values():  # Those are checked with the files.
                yield from _device(path, user_account)


def _files(files: Mapping[str, Path], user_account: SystemUser, is_service: bool) -> Iterator[Finding]:
    for key, path in files.items():
        if not _mode(path):
            # Other checks report their own missing files.
            if key.startswith("web.") or (key.startswith("door.") and key.endswith(".port")):
                yield failed(_PART, f"{path} cannot be found", f"correct `{key}`")
        elif path.is_relative_to("/dev"):
            yield from _device(path, user_account)
        elif is_service and any(map(path.resolve().is_relative_to, _HIDDEN_FROM_SERVICE)):
            yield failed(_PART, f"the service cannot see {path}", "move it to /etc/edged or /var/lib/edged")
        elif key == "data_dir" or (is_service and path == _CREDENTIAL):
            continue  # The first has a check of its own, and systemd reads the second.
        elif not user_account.may("r", path):
            fix = f"run `sudo chown {user_account.name} {quote(str(path))}`, and check the folders above it"
            yield failed(_PART, f"{user_account.name} cannot read {path}", fix)


def _secrets(settings: Mapping[str, object], config_path: Path | None) -> Iterator[Finding]:
    holders = [
        v for k, v in settings.items() if isinstance(v, Path) and re.search("password|key|urls_file", k)
    ]
    if config_path and any(
        isinstance(value, SecretStr) or (key.endswith(".url") and re.search("(?i)@|pass|pwd", str(value)))
        for key, value in settings.items()
    ):
        holders.append(config_path)
    for path in holders:
        if _mode(path) & stat.S_IROTH:
            yield advice(_PART, f"every user can read the secret in {path}", f"`chmod o= {quote(str(path))}`")


def check_permissions(config: Config, config_path: Path | None, is_service: bool) -> list[Finding]:
    user_account, settings = _daemon_user(config.data_dir, is_service), dict(_settings("", config))
    files = {
        key: Path(value)
        for key, value in settings.items()
        if isinstance(value, Path) or (isinstance(value, str) and value.startswith("/"))
    }
    files |= {name: Path(f"/dev/video{c.url}") for name, c in config.camera.items() if c.url.isdecimal()}
    files |= {file.name: config.context().models_dir / file.name for file in needed_by(config)}
    files |= {"config": config_path.absolute()} if config_path else {}
    findings = [
        *_data(config.data_dir, config.context().models_dir, user_account),
        *_files(files, user_account, is_service),
        *_hardware(settings, user_account),
        *_secrets(settings, config_path),
    ]
    return findings or [ok(_PART, f"{user_account.name} can reach the data, the files and the devices")]
