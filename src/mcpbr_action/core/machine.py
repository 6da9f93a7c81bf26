"""What a machine can carry, and what a config may say about it."""

from dataclasses import dataclass

_MB_A_TRIAL = 1500
# Past this, the model API's rate limit binds before the machine does.
_MOST_TRIALS = 8


@dataclass(frozen=True)
class Machine:
    cpus: int
    memory_mb: int

    @property
    def concurrency(self) -> int:
        """A trial mostly waits for the model, so two share a core."""
        return max(1, min(2 * self.cpus, self.memory_mb // _MB_A_TRIAL, _MOST_TRIALS))

    @property
    def container_cpus(self) -> int:
        return min(self.cpus, 4)

    @property
    def container_memory_mb(self) -> int:
        """Enough for a large build, while one runaway cannot take the runner down."""
        return min(self.memory_mb * 3 // 4, 12_288)
