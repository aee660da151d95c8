#!/usr/bin/env bash
# usage: bundle.sh TARBALL PROGRAM... [--with-scripts | --with-nvrtc]
# Packs programs, stripped, with the libraries that they load from the environment, and if asked
# what the Python tests and benchmarks need, or the compiler of fused kernels.
set -euo pipefail
shopt -s nullglob

# As the manual states, and environment.yml's sysroot provides.
oldest_glibc=GLIBC_2.34
nvrtc=()
tarball=$1
shift
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
mkdir -p "$staging"/warpset/{bin,lib} "$(dirname "$tarball")"

if [[ ${!#} == --with-scripts ]]; then
  set -- "${@:1:$#-1}"
  tar -C "$(dirname "$0")/.." --exclude={__pycache__,test_layers.py} -c README.md docs pytest.ini \
    proto scripts client/{python,examples} tests/{cli,dtypes,faults,python,release,server,soak} \
    bench/{jobs,neighbours,updates,wire} | tar -C "$staging/warpset" -x
elif [[ ${!#} == --with-nvrtc ]]; then
  set -- "${@:1:$#-1}"
  # The server opens the first at run time, and that the second, so ldd lists neither.
  nvrtc=("$CONDA_PREFIX"/lib/{libnvrtc.so.13,libnvrtc-builtins.so.13.0})
fi

cp "$@" "$staging/warpset/bin/"
ldd "$@" | sed -n 's/^\t.* => \(.*\) (0x.*)$/\1/p' | sort -u | while read -r library; do
  if [[ $library == "$CONDA_PREFIX"/* ]]; then cp -L "$library" "$staging/warpset/lib/"; fi
done
"${CXX%g++}strip" --strip-unneeded "$staging"/warpset/{bin,lib}/*
# NVIDIA's licence covers its libraries only as they are, so these aren't stripped.
for library in "${nvrtc[@]}"; do cp -L "$library" "$staging/warpset/lib/"; done

for file in "$staging"/warpset/{bin,lib}/*; do
  needed=$("${CXX%g++}readelf" --version-info "$file" | sed -n 's/.*Name: \(GLIBC_[^ ]*\).*/\1/p')
  newest=$(sort -V <<<"$needed"$'\n'$oldest_glibc | tail -n 1)
  if [[ $newest != "$oldest_glibc" ]]; then
    echo "${file##*/} needs $newest, but a bundle must run on $oldest_glibc." \
      "Build it in a new build folder, with the sysroot that environment.yml names." >&2
    exit 1
  fi
done

tar -C "$staging" --use-compress-program='libdeflate-gzip -10' -cf "$tarball" warpset
du -h "$tarball"
