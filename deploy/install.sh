#!/usr/bin/env bash
# Installs, upgrades or removes the edged service on Raspberry Pi OS, JetPack 6 and other Debian systems.
set -euo pipefail
umask 022

checkout=$(dirname "$(dirname "$(realpath "$0")")")
home=/opt/edged
venv=$home/venv
config=/etc/edged/edged.toml
data=/var/lib/edged
unit=/etc/systemd/system/edged.service
command=/usr/local/bin/edged

usage() {
    cat <<END
Usage: sudo $0 [--camera URL] [--mqtt URL] [--node NAME] [--profile classic|neural]
       sudo $0 upgrade
       sudo $0 uninstall

Installs edged from this checkout and starts it. The options go to 'edged init'.
Running it again upgrades. Nothing here deletes the gallery or changes an existing config.
END
}

say() { echo "==> $*" >&2; }

fail() {
    echo "install.sh: $*" >&2
    exit 2
}

# Not so while an SD card image is being prepared in a chroot.
booted() { [[ -d /run/systemd/system ]]; }

check_system() {
    command -v systemctl >/dev/null || fail "this needs systemd; deploy/docker is the other way"
    # A 32-bit Raspberry Pi OS runs a 64-bit kernel, so uname would mislead.
    [[ $(getconf LONG_BIT) == 64 ]] || fail "this needs a 64-bit system: there are no 32-bit wheels"
    if ! /usr/bin/python3 -c 'import ensurepip' 2>/dev/null; then
        say "Installing python3-venv"
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3-venv >/dev/null
    fi
    /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "this needs Python 3.10 or newer, as in JetPack 6 and Raspberry Pi OS Bookworm"
}

pip() { "$venv/bin/python" -I -m pip --quiet --no-cache-dir --disable-pip-version-check "$@"; }

install_program() {
    # The environment is kept, with any plugins in it, unless an upgrade of the system has broken it.
    if ! pip --version >/dev/null 2>&1; then
        say "Making $venv"
        /usr/bin/python3 -m venv --clear "$venv"
    fi
    say "Installing edged and its libraries; this can take some minutes"
    # Built from a copy, so that root leaves nothing in the checkout. Trixie keeps /tmp in memory.
    scratch=$(mktemp -d -p /var/tmp)
    trap 'rm -rf "$scratch"' EXIT
    export TMPDIR=$scratch
    mkdir "$scratch/source"
    cp -r "$checkout"/{pyproject.toml,README.md,LICENSE,edged,plugins} "$scratch/source"
    pip install 'pip>=23'
    pip wheel --no-deps --wheel-dir "$scratch" "$scratch/source"
    local wheel=("$scratch"/edged-*.whl)
    pip install --only-binary :all: "${wheel[0]}[web,gpio,apprise,osdp]"
    # Two checkouts can share a version number.
    pip install --no-deps --force-reinstall "${wheel[0]}"
    rm -rf "$home/docs"
    install -D -m 644 -t "$home/docs" "$checkout"/docs/*.md
    install -D -m 755 "$checkout/deploy/edged.sh" "$command"
}

install_account() {
    getent passwd edged >/dev/null ||
        useradd --system --user-group --home-dir "$data" --shell /usr/sbin/nologin edged
    for group in video gpio render dialout; do
        if getent group "$group" >/dev/null; then usermod --append --groups "$group" edged; fi
    done
    # Set-group-id: whatever root saves here belongs to the service's group.
    install -d -o root -g edged -m 2755 "$(dirname "$config")"
    install -d -m 700 "$data" "$data/models"
    # This also adopts a gallery that was restored from a backup.
    chown -R -h edged:edged "$data"
}

install_unit() {
    install -m 644 "$checkout/systemd/edged.service" "$unit"
    if [[ -e /etc/nv_tegra_release ]]; then
        install -D -m 644 "$checkout/systemd/jetson.conf" "$unit.d/jetson.conf"
    fi
    systemctl --quiet enable edged
}

install_all() {
    if [[ -e $config ]] && (($#)); then
        say "$config exists, so the options are not used. 'sudo edged init --force ...' replaces it."
    fi
    check_system
    install_program
    install_account
    install_unit
    if [[ ! -e $config ]]; then
        "$command" init "$@" || fail "edged is installed, but not started. Put that right and run this again."
    fi
    chgrp edged "$config"
    chmod g+r,o= "$config"
    if ! booted; then
        say "Installed. edged starts at the next boot."
        return
    fi
    systemctl daemon-reload
    if ! systemctl restart edged; then
        journalctl --unit edged --lines 10 --no-pager >&2
        fail "edged is installed, but did not start. 'sudo edged doctor' says what to do."
    fi
    say "edged is running. Check it with 'sudo edged doctor'."
}

uninstall() {
    if [[ -e $unit ]]; then
        # Stopping runs 'edged door release', so it comes before the program goes.
        if booted; then systemctl stop edged; fi
        systemctl --quiet disable edged
    fi
    rm -rf "$home" "$command" "$unit" "$unit.d/jetson.conf"
    if booted; then systemctl daemon-reload; fi
    say "Removed edged. Kept: the gallery in $data, the config in $(dirname "$config"), and their user."
}

action=install_all
case ${1-} in
-h | --help)
    usage
    exit
    ;;
uninstall)
    (($# == 1)) || fail "uninstall takes no options"
    action=uninstall
    ;;
install | upgrade) shift ;;
"" | --camera* | --mqtt* | --node* | --profile*) ;;
*)
    usage >&2
    exit 2
    ;;
esac
((EUID == 0)) || fail "run this with sudo"
"$action" "$@"
