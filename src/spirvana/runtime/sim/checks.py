"""What happens when a check fails: the run ends, the finding is noted, or it is passed over."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, field

CHECKS = ("bounds", "divergence", "race", "undefined", "uninitialized")


@dataclass(frozen=True)
class Finding:
    """A failed check. The message is that of the first invocation to fail it there."""

    check: str
    message: str
    place: Hashable = field(repr=False)
    """Tells findings apart: the kernel, the instruction and what it conflicts with."""

    def __str__(self) -> str:
        return self.message


@dataclass
class Policy:
    keeps_going: bool = False
    ignored: frozenset[str] = frozenset()
    findings: list[Finding] = field(default_factory=list)

    def tolerates(self, check: str) -> bool:
        return self.keeps_going or check in self.ignored

    def collect(self, finding: Finding) -> None:
        is_new = all(finding.place != earlier.place for earlier in self.findings)
        if is_new and finding.check not in self.ignored:
            self.findings.append(finding)
            warnings.warn(finding.message, RuntimeWarning, stacklevel=1)
