#!/usr/bin/env bash
# usage: install-test-tools.sh PREFIX
# Puts the programs that tests/deploy runs in PREFIX/bin. Prometheus is Debian's, only unpacked, so
# this needs apt but not root. MAMBA_EXE names the conda installer.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
prefix=$(realpath -m "${1:?usage: install-test-tools.sh PREFIX}")
cmp -s "$here/test-tools.yml" "$prefix/test-tools.yml" && exit

echo "Setting up $prefix" >&2
MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$here/../.cache/mamba} \
  "${MAMBA_EXE:-micromamba}" env create --quiet --yes --prefix "$prefix" --file "$here/test-tools.yml"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial
apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch"
  -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" download prometheus
dpkg-deb --extract prometheus_*.deb .
cp usr/bin/{prometheus,promtool} "$prefix/bin/"

cp "$here/test-tools.yml" "$prefix/"
