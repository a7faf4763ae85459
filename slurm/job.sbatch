#!/bin/bash
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --kill-on-invalid-dep=yes
@directives@

# `gyrus status` reads the lines that start so.
note() { echo "gyrus task: $*" >&2; }
note "started on $HOSTNAME"

# Slurm warns only this shell of the time limit, and a shell hears nothing while a command runs
# in the foreground.
child='' warned=''
trap 'warned=yes woken=yes; [[ $child ]] && kill -USR1 "$child"' USR1

set -e
@setup@
set +e

# A task that was warned during its set-up does not start.
code=76 woken=''
if [[ ! $warned ]]; then
  @command@ &
  child=$! woken=yes
fi
while [[ $woken ]]; do
  woken=''
  wait "$child"
  code=$?
done

if ((code == 0)); then
  note 'done'
  exit 0
fi

# 75: it saved new work and stopped. A task that saved none gets two more tries, not for ever.
if [[ $warned ]] && ((code == 75 || ${SLURM_RESTART_COUNT:-0} < 2)); then
  note 'requeued near its time limit'
  # One task's SLURM_JOB_ID names the whole array.
  task=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
  scontrol requeue "${task:-$SLURM_JOB_ID}" || note 'failed: Slurm would not requeue it'
elif [[ $warned ]]; then
  note 'failed: it saved nothing within its time limit; ask for more time or ranks'
else
  note "exit code $code"
fi
exit "$code"
