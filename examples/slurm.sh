#!/usr/bin/env bash
# Tunes a workload on a Slurm cluster: a job array with a GPU for each shard, and then a job that merges the shards.
#
#   examples/slurm.sh shapes.csv 8 tuning.db [more options for autotune]
#
# The files must be where every node sees them. sbatch's own variables choose the rest, as SBATCH_PARTITION and
# SBATCH_TIMELIMIT do. If a task fails or runs out of time, what it finished is merged, and the same command resumes.
set -euo pipefail

autotune=${AUTOTUNE:-autotune}
cores=${CORES:-16}

submit() {
  if (($# < 3)) || [[ ! $2 =~ ^[1-9][0-9]*$ ]]; then
    echo "Usage: $0 WORKLOAD SHARDS DATABASE [more options for autotune]" >&2
    exit 2
  fi
  local workload=$1 shards=$2 database=$3 array
  # A bad row is better found here than in the queue.
  "$autotune" query --workload "$workload" --arch sm_90a >/dev/null
  mkdir -p "$database.shards"
  array=$(sbatch --parsable --job-name=autotune --array="0-$((shards - 1))" --gres="${SBATCH_GRES:-gpu:1}" \
    --cpus-per-task="$cores" --output="$database.shards/%a.log" "$0" --tune "$@")
  env -u SBATCH_GRES sbatch --job-name=autotune-merge --dependency="afterany:${array%;*}" \
    --output="$database.shards/merge.log" "$0" --merge "$database"
}

# Each task writes its own file, as SQLite's locks are not safe on every network file system. It reads the earlier
# winners, so that none is replaced without a race.
tune() {
  local workload=$1 shards=$2 database=$3
  local databases=$database.shards/$SLURM_ARRAY_TASK_ID.db
  [[ ! -e $database ]] || databases+=:$database
  exec "$autotune" --workload "$workload" --shard "$SLURM_ARRAY_TASK_ID/$shards" --db "$databases" "${@:4}"
}

case ${1:-} in
  --tune) tune "${@:2}" ;;
  --merge) exec "$autotune" db merge "$2".shards/*.db --out "$2" ;;
  *) submit "$@" ;;
esac
