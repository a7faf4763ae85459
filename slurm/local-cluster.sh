#!/usr/bin/env bash
# A real one-node Slurm on loopback, run from a scratch folder. It needs slurm-wlm and munge.
#
#   eval "$(slurm/local-cluster.sh start /tmp/cluster)"    # sets SLURM_CONF
#   slurm/local-cluster.sh stop /tmp/cluster
#
# Arguments after the folder are more lines for slurm.conf, such as MaxArraySize=4.
set -euo pipefail
PATH=$PATH:/usr/sbin

die() {
  echo "local-cluster: $*" >&2
  exit 1
}

[[ ${1-} == start || ${1-} == stop ]] || die "usage: $0 start|stop [FOLDER [SETTING...]]"
folder=$(realpath -m -- "${2:-${TMPDIR:-/tmp}/gyrus-cluster-$UID}")
# slurm.conf cannot quote, and the path of a socket holds 107 bytes.
[[ $folder =~ ^[A-Za-z0-9_./-]{1,80}$ ]] || die "$folder: choose a short path of plain characters"
export SLURM_CONF=$folder/slurm.conf

# Tries a command five times a second, for up to $1 seconds.
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

# A process id may have been reused, so the process must also name this folder.
is_running() {
  [[ -f $folder/$1.id ]] && grep -qsF "$folder/" "/proc/$(<"$folder/$1.id")/cmdline"
}

has_ended() { ! is_running "$1"; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
node_is_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }

# Below the ports that the kernel hands to outgoing connections.
free_port() {
  local port
  while port=$((20000 + RANDOM % 6000 * 2 + $1)); do
    grep -qsi ":$(printf %04x "$port") " /proc/net/tcp /proc/net/tcp6 || break
  done
  echo "$port"
}

launch() {
  setsid "$@" </dev/null >"$folder/$1.log" 2>&1 &
  echo $! >"$folder/$1.id"
}

write_configuration() {
  cat <<END
ClusterName=gyrus
SlurmctldHost=$(hostname -s)($address)
SlurmctldPort=$(free_port 0)
SlurmdPort=$(free_port 1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
# A requeued job waits for cred_expire seconds.
AuthInfo=socket=$folder/munge.socket,cred_expire=5
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=512
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=5
# The node claims these sizes whatever the machine has, so that several tasks run at once.
SlurmdParameters=config_overrides
NodeName=local NodeHostname=$(hostname -s) NodeAddr=$address CPUs=8 RealMemory=32768
PartitionName=local Nodes=local Default=YES State=UP
END
  printf '%s\n' "$@"
}

stop() {
  if is_running slurmctld; then
    # Job steps would outlive the daemons.
    squeue --noheader --format=%F | sort -u | xargs --no-run-if-empty scancel || true
    within 20 queue_is_empty || true
  fi
  for daemon in slurmd slurmctld munged; do
    if is_running $daemon; then
      kill "$(<"$folder/$daemon.id")"
      within 10 has_ended $daemon || kill -KILL "$(<"$folder/$daemon.id")"
    fi
    rm -f "$folder/$daemon.id"
  done
}

start() {
  for daemon in munged slurmctld slurmd; do
    command -v $daemon >/dev/null || die "$daemon is missing; install slurm-wlm and munge"
    has_ended $daemon || die "$folder: this cluster is already running"
  done
  # Told not to listen everywhere, Slurm listens on the address of the host's name.
  address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }') || true
  [[ $address == 127.* ]] || die "$(hostname) must resolve to a loopback address; see /etc/hosts"
  mkdir -p "$folder"/{state,spool}
  (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
  write_configuration "$@" >"$SLURM_CONF"
  trap stop EXIT
  # --force accepts a socket below a private temporary folder.
  launch munged --foreground --force --socket="$folder/munge.socket" \
    --key-file="$folder/munge.key" --pid-file="$folder/munged.pid" --seed-file="$folder/munge.seed"
  within 10 test -S "$folder/munge.socket" || die "munged did not start; see $folder/munged.log"
  launch slurmctld -D -c -f "$SLURM_CONF"
  launch slurmd -D -N local -f "$SLURM_CONF"
  within 30 node_is_idle || die "Slurm did not start; see the logs in $folder"
  trap - EXIT
  echo "export SLURM_CONF=$SLURM_CONF"
}

"$1" "${@:3}"
