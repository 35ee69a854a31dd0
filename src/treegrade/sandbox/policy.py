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
    environment: dict[str, str] = field(default_factory=dict)
    memory: int = 2048 * MB
    disk: int = 200 * MB
    files: int = 2000
    processes: int = 64
