#!/bin/bash
# A Slurm of one controller and two nodes, for root on Linux: `slurm_cluster.sh FOLDER`.
# Each of the three has namespaces of its own, joined by a bridge that leads nowhere else. Config, state and logs are
# in FOLDER. Killing this process ends them all. A node that is killed boots again, unless FOLDER/NAME.off exists.
set -euo pipefail
folder=$(realpath "$1")
net=10.213.0
apart=(unshare --net --uts --mount --pid --fork --kill-child --mount-proc)
export SLURM_CONF=$folder/slurm.conf PATH=$PATH:/usr/sbin:/sbin

configure() {
    mkdir -p "$folder"/{state,node1,node2}
    (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
    printf '%s\n' "127.0.0.1 localhost" "$net.10 control" "$net.1 node1" "$net.2 node2" >"$folder/hosts"
    echo "hosts: files" >"$folder/nsswitch.conf"
    echo "Name=gpu Type=fake File=/dev/null" >"$folder/gres.conf"
    cat >"$SLURM_CONF" <<CONF
ClusterName=sparring
SlurmctldHost=control($net.10)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$folder/munge.socket,cred_expire=10
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/%n
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/%n.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=2
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
ReturnToService=2
MessageTimeout=60
MinJobAge=3600
GresTypes=gpu
NodeName=node[1-2] NodeAddr=$net.[1-2] CPUs=4 RealMemory=8000 Gres=gpu:fake:1
PartitionName=main Nodes=ALL Default=YES PriorityTier=1 GraceTime=300
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
CONF
}

keep_node() {
    while true; do
        while [[ -e $folder/node$1.off ]]; do sleep 0.2; done
        "${apart[@]}" bash "$0" "$folder" node "$1" &
        while [[ $(readlink "/proc/$!/ns/net") == "$(readlink /proc/self/ns/net)" ]]; do sleep 0.05; done
        ip link add name "to$!" type veth peer name fabric address "02:00:00:00:00:0$1" netns $!
        ip link set "to$!" master hub up
        wait $! || ip link delete "to$!" || true
    done
}

case ${2:-} in
"")
    configure
    exec "${apart[@]}" bash "$0" "$folder" control
    ;;
control)
    hostname control
    mount --bind "$folder/hosts" /etc/hosts
    mount --bind "$folder/nsswitch.conf" /etc/nsswitch.conf
    ip link set lo up
    ip link add name hub address 02:00:00:00:00:10 type bridge
    ip address add "$net.10/24" dev hub
    ip link set hub up
    munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" --pid-file="$folder/munge.pid" \
        --log-file="$folder/munge.log" --seed-file="$folder/munge.seed"
    slurmctld -D -c &
    keep_node 1 &
    keep_node 2 &
    wait
    ;;
node)
    hostname "node$3"
    until ip link set fabric up 2>/dev/null; do sleep 0.05; done
    ip link set lo up
    ip address add "$net.$3/24" dev fabric
    slurmd -D -b -N "node$3" &
    wait
    ;;
esac
