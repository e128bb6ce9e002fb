#!/usr/bin/env bash
# Checks that every dependency has aarch64 wheels, then runs the demo on them under qemu-user.
# Needs Debian, qemu-user-static and python3-venv, but not root. With $EDGED_MODELS it tries neural too.
set -euo pipefail

checkout=$(dirname "$(dirname "$(realpath "$0")")")
work=$(realpath -m "${1:-$checkout/build/arm64}")
root=$work/root
mkdir -p "$work"/apt/{lists,archives}/partial "$root"
cd "$work"

# pip's --platform would judge markers by the running Python, so uv resolves instead.
python3 -m venv tools
tools/bin/pip install --quiet uv
# JetPack 6 has the oldest C library, glibc 2.35.
arm=(--quiet --python-platform aarch64-manylinux_2_35 --only-binary :all: --python tools/bin/python)
for version in 3.10 3.11 3.13; do
    tools/bin/uv pip compile "${arm[@]}" --python-version $version --no-header --no-annotate \
        --extra web --extra gpio --extra eval --extra demo --extra apprise --extra osdp "$checkout/pyproject.toml" >"$version.txt"
    echo "Python $version: all $(wc -l <"$version.txt") packages have aarch64 wheels."
done

touch apt/status
apt=(apt-get -qq -o "Dir::State=$work/apt" -o "Dir::State::status=$work/apt/status" -o "Dir::Cache=$work/apt"
    -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends python3 libstdc++6
for package in apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
[[ -e $root/lib ]] || ln -s usr/lib "$root/lib"

# onnxruntime crashes on the host's /proc/cpuinfo, so qemu shows it the cores of a Pi 4 instead.
mkdir -p "$root/proc"
for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf '%s\t: %s\n' processor "$core" Features 'fp asimd evtstrm crc32 cpuid' 'CPU implementer' 0x41 \
        'CPU architecture' 8 'CPU variant' 0x0 'CPU part' 0xd08 'CPU revision' 3
    echo
done >"$root/proc/cpuinfo"

# The demo starts the daemon through sys.executable, so that has to be this script.
python=$root/usr/bin/python-qemu
cat >"$python" <<EOS
#!/bin/sh
PYTHONPATH='$work/site' exec qemu-aarch64-static -cpu cortex-a72 -L '$root' -0 '$python' '$root/usr/bin/python3' "\$@"
EOS
chmod +x "$python"
version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')

rm -rf source site edged-demo neural
mkdir source
cp -r "$checkout"/{pyproject.toml,README.md,LICENSE,edged,plugins} source
tools/bin/uv build --quiet --python tools/bin/python --wheel --out-dir source/dist source
wheel=(source/dist/*.whl)
tools/bin/uv pip install "${arm[@]}" --python-version "$version" --target site "${wheel[0]}[demo]"

"$python" -c 'import platform; print("Python", platform.python_version(), "on", platform.machine())'
"$python" -m edged demo

if [[ -n ${EDGED_MODELS-} ]]; then
    edged=("$python" -m edged -c neural/edged.toml)
    "${edged[@]}" init --profile neural >/dev/null
    "${edged[@]}" enroll s5 edged-demo/photos/s5/1.png
    "${edged[@]}" identify edged-demo/photos/{s5,s16}/5.png | tee neural/said
    grep -q 's5/5.png: s5 ' neural/said
    grep -q 's16/5.png: unknown' neural/said
fi
echo "edged works on aarch64."
