#!/usr/bin/env bash
# usage: check_gpu.sh [tests] [memcheck] [racecheck]
# On a GPU machine, with the test programs on PATH: runs every test against the CUDA back end,
# where a missing GPU is a failure, and the kernels' tests under compute-sanitizer.
set -uo pipefail

cd "$(dirname "$0")/.."
export WARPSET_TEST_BACKEND=cuda
logs=${WARPSET_LOGS:-$(mktemp -d)}
(($#)) || set -- tests memcheck racecheck
declare -A running

start() {
  local name=$1
  shift
  "$@" &>"$logs/$name.log" &
  running[$name]=$!
}

for check; do
  if [[ $check == tests ]]; then
    for program in "$(dirname "$(command -v backend_test)")"/*_test; do
      start "$(basename "$program")" "$program"
    done
    start pytest python3 -m pytest -q
  else
    sanitize=(compute-sanitizer --tool "$check" --error-exitcode 1)
    start "$check-templates" "${sanitize[@]}" cuda_test
    for backend in cuda cuda_portable; do
      start "$check-$backend" "${sanitize[@]}" backend_test --gtest_filter="*/$backend:-*Large*:*Huge*"
    done
  fi
done

failed=0
for name in "${!running[@]}"; do
  if wait "${running[$name]}"; then verdict=passed; else verdict=FAILED failed=1; fi
  echo "$name $verdict: $(grep -E 'PASSED|SKIPPED.*tests|SUMMARY|passed|failed' "$logs/$name.log" | tail -n 3 | xargs)"
done
echo "The logs are in $logs"
exit $failed
