"""Several hosts on one machine: network namespaces of the test's own, each with a cable to the first."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from uuid import uuid4

import pytest

HUB_ADDRESS = "10.0.0.1"


@dataclass(frozen=True)
class Host:
    name: str

    @property
    def prefix(self):
        """Runs a command there."""
        return ["ip", "netns", "exec", self.name]

    def ip(self, words):
        subprocess.run(["ip", "-n", self.name, *words.split()], check=True)


@contextmanager
def hosts(count):
    """The hub, then `count` others. `hub.ip("link set cable1 down")` cuts off the first of those."""
    if not shutil.which("ip"):
        pytest.skip("needs iproute2, for network namespaces")
    hub, *others = every = [Host(f"fraud-assets-{uuid4().hex[:8]}") for _ in range(count + 1)]
    with ExitStack() as stack:
        for host in every:
            if (made := subprocess.run(["ip", "netns", "add", host.name], capture_output=True, text=True)).returncode:
                pytest.skip(f"cannot make a network namespace, which takes root: {made.stderr.strip()}")
            stack.callback(subprocess.run, ["ip", "netns", "delete", host.name])
            host.ip("link set lo up")
        hub.ip(f"address add {HUB_ADDRESS}/32 dev lo")
        for number, host in enumerate(others, start=1):
            hub.ip(f"link add cable{number} type veth peer name eth0 netns {host.name}")
            for end, device, last in ((hub, f"cable{number}", 1), (host, "eth0", 2)):
                end.ip(f"address add 10.0.{number}.{last}/24 dev {device}")
                end.ip(f"link set {device} up")
            host.ip(f"route add default via 10.0.{number}.1")
        yield every
