"""What a kernel may use."""

from dataclasses import dataclass, field

MB = 2**20


@dataclass(frozen=True)
class Policy:
    confine: bool = True
    warm: bool = True
    network: bool = False
    readable: list[str] = field(default_factory=list)  # Besides Python and the system's programs.
    hidden: list[str] = field(default_factory=list)  # Unreadable even inside a readable folder.
    imports: list[str] = field(default_factory=list)  # Folders to import from, as with PYTHONPATH.
    modules: list[str] = field(default_factory=list)  # Importable files and packages, without the folder around them.
    links: dict[str, str] = field(default_factory=dict)  # Relative paths such as "../../data", and where they lead.
    environment: dict[str, str] = field(default_factory=dict)
    memory: int = 2048 * MB
    disk: int = 200 * MB
    files: int = 2000
    processes: int = 64

    @property
    def work_folder(self) -> str:
        """Where the notebook runs, within the scratch folder: deep enough for every link to stay inside."""
        return "/".join(["work"] * (1 + max((link.split("/").count("..") for link in self.links), default=0)))
