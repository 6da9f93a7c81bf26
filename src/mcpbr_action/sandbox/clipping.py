"""Output of any length, within a limit."""


class Clipped:
    """Keeps the start and the end of a stream."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._data = bytearray()
        self.cut = 0

    def add(self, chunk: bytes) -> None:
        self._data += chunk
        if (excess := len(self._data) - self._limit) > 0:
            middle = self._limit // 2
            del self._data[middle : middle + excess]
            self.cut += excess

    @property
    def data(self) -> bytes:
        data, middle = bytes(self._data), self._limit // 2
        return data[:middle] + f"\n[{self.cut:,} bytes cut]\n".encode() + data[middle:] if self.cut else data
