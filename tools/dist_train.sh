#!/usr/bin/env bash
# Trains with several processes: tools/dist_train.sh CONFIG PROCESSES [options of tools/train.py]
# Across machines, run it on each with NNODES, NODE_RANK and MASTER_ADDR set. Under Slurm, `srun` it once per node.
set -euo pipefail
if [ $# -lt 2 ]; then
  echo "usage: $0 CONFIG PROCESSES [options of tools/train.py]" >&2
  exit 2
fi
config=$1 processes=$2
shift 2
if [ -z "${MASTER_ADDR:-}" ] && [ -n "${SLURM_JOB_NODELIST:-}" ]; then
  MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
fi
exec "${PYTHON:-python}" -m torch.distributed.run \
  --nnodes "${NNODES:-${SLURM_NNODES:-1}}" --node-rank "${NODE_RANK:-${SLURM_NODEID:-0}}" \
  --master-addr "${MASTER_ADDR:-127.0.0.1}" --master-port "${PORT:-29500}" --nproc-per-node "$processes" \
  -m rdd train "$config" --launcher pytorch "$@"
