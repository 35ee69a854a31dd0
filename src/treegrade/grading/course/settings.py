"""treegrade's own options in nbgrader_config.py."""

from traitlets import Bool, Dict, Float, Integer, List, Unicode
from traitlets.config import Configurable

from treegrade.sandbox.policy import MB, Policy


class Sandbox(Configurable):
    confine = Bool(True, help="False runs students' code with all your own rights.").tag(config=True)
    warm = Bool(True, help="False starts a new Python for each submission.").tag(config=True)
    network = Bool(False, help="Whether students' code may open connections.").tag(config=True)
    readable = List(Unicode(), help="More files and folders that it may read.").tag(config=True)
    environment = Dict(Unicode(), help="Environment variables to give it.").tag(config=True)
    seconds = Float(300, help="Running time for a notebook.").tag(config=True)
    memory_mb = Integer(2048, help="Memory for a submission.").tag(config=True)
    disk_mb = Integer(200, help="Size of a submission, and of what it writes.").tag(config=True)
    files = Integer(2000, help="Files in a submission, and files that it writes.").tag(config=True)
    processes = Integer(64, help="Processes at one time.").tag(config=True)
    output_mb = Integer(20, help="Output kept for a notebook.").tag(config=True)
    notebook_mb = Integer(50, help="Size of a submitted notebook.").tag(config=True)

    def policy(self, readable: list[str], hidden: list[str]) -> Policy:
        return Policy(
            confine=self.confine,
            warm=self.warm,
            network=self.network,
            readable=readable,
            hidden=hidden,
            environment=dict(self.environment),
            memory=self.memory_mb * MB,
            disk=self.disk_mb * MB,
            files=self.files,
            processes=self.processes,
        )
