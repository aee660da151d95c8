#!/usr/bin/env bash
# usage: check_gpu.sh [tests] [memcheck] [racecheck] [soak]
# On a GPU machine, with the test programs on PATH: runs every test against the CUDA back end,
# where a missing GPU is a failure, the kernels' tests under compute-sanitizer, and if asked the soak.
set -uo pipefail

cd "$(dirname "$0")/.."
export WARPSET_TEST_BACKEND=cuda
logs=${WARPSET_LOGS:-$(mktemp -d)}
(($#)) || set -- tests memcheck racecheck
# Of kernels that only large inputs reach.
large_tests=(LargeSortOfSpreadKeys LargeSearchOfManyValues LargeSearchOfKeysBeyondTheCache
  LargeManyGroupsAndAHotKey)
declare -A shards_of=([backend_test]=5 [plan_test]=3)
declare -A running

start() {
  local name=$1
  shift
  "$@" &>"$logs/$name.log" &
  running[$name]=$!
}

start_shards() {
  local name=$1 shards=$2 shard
  shift 2
  for ((shard = 0; shard < shards; ++shard)); do
    start "$name-$shard" env GTEST_TOTAL_SHARDS="$shards" GTEST_SHARD_INDEX=$shard "$@"
  done
}

failed=0
await() {
  local name verdict
  for name in "${!running[@]}"; do
    if wait "${running[$name]}"; then verdict=passed; else verdict=FAILED failed=1; fi
    echo "$name $verdict: $(grep -E 'PASSED|SKIPPED.*test|SUMMARY|passed|failed' "$logs/$name.log" | tail -n 3 | tr '\n' ' ')"
  done
  running=()
}

# One check at a time, since processes take turns on the card.
for check; do
  if [[ $check == tests ]]; then
    for program in "$(dirname "$(command -v backend_test)")"/*_test; do
      name=$(basename "$program")
      start_shards "$name" "${shards_of[$name]:-1}" "$program"
    done
    start pytest python3 -m pytest -q
  elif [[ $check == soak ]]; then
    start soak env PYTHONPATH="client/python${PYTHONPATH:+:$PYTHONPATH}" \
      python3 tests/soak/soak.py --backend cuda
  else
    sanitize=(compute-sanitizer --tool "$check" --error-exitcode 1)
    start "$check-templates" "${sanitize[@]}" cuda_test --gtest_filter='-Generated*'
    start_shards "$check" 11 "${sanitize[@]}" backend_test --gtest_filter='*/cuda*:-*Large*:*Huge*'
    for name in "${large_tests[@]}"; do
      start "$check-$name" "${sanitize[@]}" backend_test --gtest_filter="*.$name/cuda"
    done
    start "$check-identifiers" "${sanitize[@]}" plan_test --gtest_filter='*IdentifiersTest*/cuda'
    start "$check-sets" "${sanitize[@]}" plan_test --gtest_filter='*SetsTest*/cuda:-*Large*:*Deep*:*RandomExpr*'
    if [[ $check == memcheck ]]; then
      start "$check-expressions" "${sanitize[@]}" plan_test --gtest_filter='*SetsTest.RandomExpr*/cuda'
      start "$check-huge" "${sanitize[@]}" backend_test --gtest_filter='*.HugeNumberOfGroups/cuda'
    fi
  fi
  await
done
echo "The logs are in $logs"
exit $failed
