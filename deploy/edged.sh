#!/bin/sh
# Installed as /usr/local/bin/edged. Under sudo it means the service, even beside an edged.toml.
# A -c on the command line still wins.
if [ "$(id -u)" = 0 ]; then
    set -- -c /etc/edged/edged.toml "$@"
    # As in systemd/jetson.conf: this command alone sees only the cores that are online.
    cpu=/sys/devices/system/cpu
    if [ -e /etc/nv_tegra_release ] && ! cmp -s $cpu/online $cpu/present && unshare --mount true 2>/dev/null; then
        # shellcheck disable=SC2016
        exec unshare --mount sh -c 'mount --bind "$0/online" "$0/present"; exec "$@"' \
            $cpu /opt/edged/venv/bin/edged "$@"
    fi
fi
exec /opt/edged/venv/bin/edged "$@"
