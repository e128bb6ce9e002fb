#!/bin/sh
# Installed as /usr/local/bin/edged. Under sudo it means the service, even beside an edged.toml.
# A -c on the command line still wins.
if [ "$(id -u)" = 0 ]; then
    set -- -c /etc/edged/edged.toml "$@"
fi
exec /opt/edged/venv/bin/edged "$@"
