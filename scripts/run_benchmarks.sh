#!/usr/bin/env bash
# usage: run_benchmarks.sh RESULTS_FOLDER SUITE...
# Runs benchmarks whose programs are on PATH, and leaves SUITE.json in the folder.
set -uo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
export PYTHONPATH=$root/client/python${PYTHONPATH:+:$PYTHONPATH}
results=$1
shift
mkdir -p "$results"

failed=0
for suite; do
  echo "== $suite"
  json=$results/$suite.json
  case $suite in
    kernels)
      if command -v kernel_bench >/dev/null && nvidia-smi -L &>/dev/null; then
        kernel_bench "$json"
      else
        echo "skipped: it needs a GPU, and a build with CUDA"
      fi
      ;;
    cpu) cpu_bench --json "$json" ;;
    jobs)
      python3 "$root/bench/jobs/run.py" --json "$json" || failed=1
      python3 "$root/bench/jobs/run.py" --json "$results/jobs-one-core.json" --cores 1 \
        --only ids-dense --backends cpu --forms resident --peers pyroaring
      ;;
    updates | wire | neighbours) python3 "$root/bench/$suite/run.py" --json "$json" ;;
    db | sets | sweep | tables) python3 "$root/bench/jobs/$suite.py" --json "$json" ;;
    *) echo "no such suite" && false ;;
  esac || failed=1
done
exit $failed
