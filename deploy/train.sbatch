#!/usr/bin/env bash
# Trains on a Slurm allocation: Redis and the Ray head on its first node, and a Ray node on each of the others.
# Submit it from the repository's root, with qarena's environment active and redis-server on PATH:
#
#     sbatch --nodes=4 deploy/train.sbatch train 2048 --name big --time 50m
#     sbatch --nodes=8 deploy/train.sbatch resume big --time 50m
#
# The run goes on if another node fails. If the first fails, or the job is preempted, Slurm runs this script again.
#
#SBATCH --job-name=qarena
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=8G
#SBATCH --time=01:00:00
#SBATCH --signal=B:TERM@120
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

head=$(hostname)
# Ports that follow the job's number let two jobs share a node.
export RAY_PORT=$((20000 + SLURM_JOB_ID % 5000 * 2))
redis_port=$((RAY_PORT + 1))
RAY_AUTH_TOKEN=$(openssl rand -hex 32)
QARENA_REDIS_PASSWORD=$(openssl rand -hex 32)
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN QARENA_REDIS_PASSWORD
# A requeued job keeps its number, by which qarena knows to go on with the run, for the rest of its budget.
export QARENA_REQUEST_ID=slurm-${SLURM_CLUSTER_NAME:-}-$SLURM_JOB_ID
# Ray's usual folder belongs to whoever used a node first. This one is short, as Ray keeps sockets in it.
RAY_TMPDIR=$(mktemp -d /tmp/ray-XXXXXXXX)
export RAY_TMPDIR

trap 'kill $(jobs -p) 2> /dev/null || true; wait; rm -rf "$RAY_TMPDIR"' EXIT

redis-server - <<END &
port $redis_port
requirepass $QARENA_REDIS_PASSWORD
save ""
END
deploy/node.sh head --num-cpus="$SLURM_CPUS_PER_TASK" &
head_process=$!
until (: > "/dev/tcp/$head/$RAY_PORT") 2> /dev/null; do
  kill -0 "$head_process"
  sleep 1
done
if ((SLURM_JOB_NUM_NODES > 1)); then
  others=$((SLURM_JOB_NUM_NODES - 1))
  # In several Slurm releases srun does not inherit --cpus-per-task, and would give each node one CPU.
  srun --nodes="$others" --ntasks="$others" --cpus-per-task="$SLURM_CPUS_PER_TASK" --exclude="$SLURMD_NODENAME" \
    --no-kill --kill-on-bad-exit=0 --wait=0 deploy/node.sh "$head" --num-cpus="$SLURM_CPUS_PER_TASK" &
fi

qarena "$@" --ray "$head:$RAY_PORT" --redis "redis://$head:$redis_port" &
training=$!
# Two minutes before the time limit Slurm sends TERM, on which the run syncs and writes a checkpoint.
trap 'kill -TERM "$training"; wait "$training"' TERM
wait "$training"
