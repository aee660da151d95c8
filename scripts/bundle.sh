#!/usr/bin/env bash
# usage: bundle.sh TARBALL PROGRAM...
# Packs programs, stripped, with the libraries that they load from the environment.
set -euo pipefail

tarball=$1
shift
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
mkdir -p "$staging"/warpset/{bin,lib} "$(dirname "$tarball")"

cp "$@" "$staging/warpset/bin/"
ldd "$@" | sed -n 's/^\t.* => \(.*\) (0x.*)$/\1/p' | sort -u | while read -r library; do
  if [[ $library == "$CONDA_PREFIX"/* ]]; then cp -L "$library" "$staging/warpset/lib/"; fi
done
"${CXX%g++}strip" --strip-unneeded "$staging"/warpset/{bin,lib}/*

tar -C "$staging" -czf "$tarball" warpset
du -h "$tarball"
