"""Real Slurm clusters of one node each, and a real ssh server in front of them, for one test.

The clusters ask for no credentials, so they run only in a network namespace that has nothing but loopback. A PID namespace
ends every daemon and job with the test.
"""

import os
import shutil
import socket
import subprocess

import pytest
from harness import wait_until

UNSHARE = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
CONF = """\
ClusterName={name}
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
SlurmdPort=1{port}
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
MailProg=/bin/true
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MinJobAge=3600
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs={cores} State=UNKNOWN
PartitionName=main Nodes=n1 Default=YES MaxTime=60 State=UP
"""
DAEMONS = """
# Slurm resolves with AI_ADDRCONFIG, which finds no IPv4 while 127.0.0.1 is the only address.
ip link set lo up && ip address add 127.0.0.2/8 dev lo || exit
for SLURM_CONF; do
    export SLURM_CONF
    slurmctld -D &
    slurmd -D -N n1 &
done
echo isolated >&2
while :; do sleep 1; done
"""
SSH_CONFIG = """\
Host login
    HostName 127.0.0.1
    Port 2222
    IdentityFile {folder}/id
    IdentitiesOnly yes
    UserKnownHostsFile {folder}/known_hosts
    StrictHostKeyChecking accept-new
"""
# The server sees a list of users in which root's home is the test's folder, so the real one is left alone.
SSH_SERVER = "mount --bind passwd /etc/passwd && exec dropbear -FEes -r host-key -b banner -P pid -p 127.0.0.1:2222"


def skip_unless_possible():
    programs = ["slurmctld", "slurmd", "sbatch", "ssh", "dropbear", "ip", "unshare", "nsenter"]
    if not all(shutil.which(name, path=PATH) for name in programs):
        pytest.skip("needs slurmctld, slurmd, slurm-client, openssh-client, dropbear-bin, iproute2 and util-linux")
    if os.geteuid() or subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs root, with the right to make network and PID namespaces")


class Cluster:
    CORES = 2

    def __init__(self, folder, port):
        self.prefix = None
        self.folder = folder
        self.conf = folder / "slurm.conf"
        for part in "state", "spool":
            (folder / part).mkdir(parents=True)
        host = socket.gethostname().split(".")[0]
        self.conf.write_text(CONF.format(name=folder.name, host=host, port=port, folder=folder, cores=self.CORES))
        # Version 2 would need systemd. Version 1 touches no cgroup with the plugins above.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")

    def do(self, *command, check=True):
        env = {**os.environ, "SLURM_CONF": str(self.conf)}
        return subprocess.run(
            [*self.prefix, *command], env=env, cwd=self.folder, capture_output=True, text=True, check=check
        ).stdout.strip()

    def occupy(self):
        """Queues someone else's job for the whole cluster and an hour, and gives its id."""
        return self.do("sbatch", "--parsable", f"--cpus-per-task={self.CORES}", "--time=60", "--wrap=exec sleep 1h")

    def pilots(self):
        """The state of each pilot that there ever was, oldest first."""
        lines = self.do("squeue", "--noheader", "--states=all", "--sort=i", "--format=%j %T").splitlines()
        return [line.split()[1] for line in lines if line.startswith("gridnode-")]


def start_clusters(grid, *names):
    """Gives the clusters. Their `prefix` is the command that enters their network."""
    clusters = [Cluster(grid.folder / name, 6800 + number) for number, name in enumerate(names)]
    command = [*UNSHARE, "sh", "-c", DAEMONS, "sh", *(cluster.conf for cluster in clusters)]
    holder = grid.spawn(command, "slurm", {"PATH": PATH})
    holder.says("isolated")
    for cluster in clusters:
        cluster.prefix = ["nsenter", "--target", str(holder.popen.pid), "--net"]
        wait_until(lambda c=cluster: c.do("sinfo", "--noheader", "--format=%T", check=False) == "idle", "Slurm is up")
    return clusters


def start_login_host(grid, prefix):
    """Serves `ssh login` in the clusters' network. Gives a folder for PATH, whose ssh logs to `ssh-calls`."""
    folder = grid.folder / ".ssh"
    folder.mkdir(0o700)
    for command in "ssh-keygen -q -t ed25519 -N '' -f id", "dropbearkey -t ed25519 -f host-key":
        subprocess.run(["sh", "-c", command], cwd=folder, capture_output=True, check=True)
    (folder / "id.pub").rename(folder / "authorized_keys")
    (folder / "passwd").write_text(f"root:x:0:0::{grid.folder}:/bin/sh\n")
    (folder / "banner").write_text("Welcome | to | the | cluster\n")
    (folder / "config").write_text(SSH_CONFIG.format(folder=folder))
    client = f'echo "$@" >>{grid.folder}/ssh-calls\nexec {shutil.which("ssh")} -F {folder}/config "$@"'
    (folder / "ssh").write_text(f"#!/bin/sh\n{client}\n")
    (folder / "ssh").chmod(0o755)
    grid.spawn([*prefix, "unshare", "--mount", f"--wd={folder}", "sh", "-c", SSH_SERVER], "sshd", {"PATH": PATH})
    login = [*prefix, folder / "ssh", "-oBatchMode=yes", "login", "true"]
    wait_until(lambda: not subprocess.run(login, capture_output=True, check=False).returncode, "ssh logs in")
    return folder
