#!/usr/bin/env bash
# usage: fuzz.sh BUILD [SECONDS [FUZZER...]]
# Runs a build's fuzzers, one to a core. Each keeps what it has learnt, its log and any input that
# failed in BUILD/fuzz/FUZZER.
set -euo pipefail

export sources=${0%/*}/../tests/fuzz build=$1 seconds=${2:-10}
fuzzers=("${@:3}")
((${#fuzzers[@]})) || mapfile -t fuzzers < <(basename -s .cc "$sources"/*.cc)

fuzz() {
  local work=$build/fuzz/$1
  mkdir -p "$work/corpus"
  [[ ! -d $sources/seeds/$1 ]] || cp "$sources/seeds/$1"/* "$work/corpus"
  "$build/bin/$1_fuzzer" -max_total_time="$seconds" -timeout=60 -len_control=0 -max_len=1024 \
    -artifact_prefix="$work/" "$work/corpus" &>"$work/log" || { tail -n 80 "$work/log" && return 1; }
  echo "$1: $(tail -n 1 "$work/log")"
}
export -f fuzz

printf '%s\n' "${fuzzers[@]}" | xargs -P "$(nproc)" -I{} bash -c 'fuzz {}'
