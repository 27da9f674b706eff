"""A real Slurm on this machine: a controller and two nodes, each a host of its own.

Each has a network namespace and a host name, and all share the files. Nothing listens outside them.
"""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

# A range that is kept for examples.
ADDRESSES = {"head": "192.0.2.1", "node1": "192.0.2.2", "node2": "192.0.2.3"}
SETTINGS = """
ClusterName=chasm
SlurmctldHost=head({head})
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/head.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/head.log
SlurmdLogFile={folder}/%n.log
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory,CR_LLN
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
SlurmdTimeout=15
MessageTimeout=5
MinJobAge=3600
JobRequeue=0
NodeName=node1 NodeAddr={node1} CPUs=16 RealMemory=32000
NodeName=node2 NodeAddr={node2} CPUs=16 RealMemory=32000
PartitionName=all Nodes=ALL Default=YES
"""


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, f"nothing came of {condition.__name__} in {seconds} s"
        time.sleep(0.2)
    return found


def ip(words):
    return subprocess.check_output(["ip", *words.split()], text=True)


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.spaces = {host: f"chasm-{os.getpid()}-{host}" for host in ADDRESSES}

    def on(self, host, *command):
        # Snakemake drops SLURM_CONF, so the settings are mounted, for this command alone.
        script = 'hostname "$0" && mount --bind "$1" /etc/slurm && shift && exec "$@"'
        named = ["unshare", "--uts", "--mount", "sh", "-c", script, host, self.folder]
        return ["ip", "netns", "exec", self.spaces[host], *named, *map(str, command)]

    def ask(self, *command, host="head"):
        return subprocess.check_output(self.on(host, *command), text=True)

    def connect(self):
        head = self.spaces["head"]
        for space in self.spaces.values():
            ip(f"netns add {space}")
            ip(f"-n {space} link set lo up")
        ip(f"-n {head} link add net up type bridge")
        for host, address in ADDRESSES.items():
            space = self.spaces[host]
            if host != "head":
                ip(f"-n {head} link add {host} type veth peer name net netns {space}")
                ip(f"-n {head} link set {host} master net up")
            ip(f"-n {space} address add {address}/24 dev net")
            ip(f"-n {space} link set net up")

    def start(self):
        folder = self.folder
        for name in ("state", "spool-node1", "spool-node2"):
            (folder / name).mkdir(parents=True)
        # No plugin uses control groups. Named so, slurmd does not look for them either.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder, **ADDRESSES))
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")]
        self.ask("munged", "--force", f"--socket={folder}/munge.socket", *files)
        self.ask("slurmctld")
        for node in ("node1", "node2"):
            self.ask("slurmd", "-N", node, host=node)
        wait_for(lambda: self.ask("sinfo", "-hN", "-o", "%t").split() == ["idle", "idle"])

    def stop(self, host):
        """As when its power fails."""
        for _ in range(3):
            for process in ip(f"netns pids {self.spaces[host]}").split():
                with suppress(ProcessLookupError):
                    os.kill(int(process), signal.SIGKILL)

    def jobs(self):
        """The node and the state of each that has ended."""
        lines = (self.folder / "jobs.txt").read_text().splitlines()
        fields = [dict(word.partition("=")[::2] for word in line.split()) for line in lines]
        return [(own["NodeList"], own["JobState"]) for own in fields]


@contextmanager
def two_nodes(folder):
    cluster = Cluster(folder)
    try:
        cluster.connect()
        cluster.start()
        yield cluster
    finally:
        for host, space in cluster.spaces.items():
            with suppress(subprocess.CalledProcessError):
                cluster.stop(host)
                ip(f"netns delete {space}")
