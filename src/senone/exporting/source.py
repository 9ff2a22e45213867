"""C source for constant data."""

import numpy as np

from senone.base.arrays import Ints

_PER_LINE = 16
_POINTER = 4


def literal(text: str) -> str:
    """Everything but letters, digits and spaces is escaped, so no text can end or alter it."""
    safe = (
        chr(b) if (chr(b).isalnum() and b < 128) or b == 32 else f"\\{b:03o}" for b in text.encode()
    )
    return f'"{"".join(safe)}"'


class Source:
    """Also counts the bytes that the data will take on a 32-bit machine."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.size = 0

    def array(self, name: str, values: Ints | list[int], kind: type, public: bool = False) -> str:
        flat: list[int] = np.asarray(values).astype(kind).ravel().tolist()
        suffix = "u" * (kind is np.uint32)
        rows = (flat[at : at + _PER_LINE] for at in range(0, len(flat), _PER_LINE))
        body = [f"{suffix},".join(map(str, row)) + suffix for row in rows]
        self.size += len(flat) * np.dtype(kind).itemsize
        return self._define(f"{np.dtype(kind).name}_t {name}[]", body, public, name)

    def pointers(self, kind: str, name: str, items: list[str], public: bool = False) -> str:
        self.size += _POINTER * len(items)
        return self._define(f"{kind} *const {name}[]", items or ["NULL"], public, name)

    def struct(self, kind: str, name: str, /, **fields: object) -> str:
        """Returns its address."""
        self.size += _POINTER * len(fields)
        body = [f".{key} = {value}" for key, value in fields.items()]
        return "&" + self._define(f"{kind} {name}", body, False, name)

    def string(self, text: str) -> str:
        self.size += len(text.encode()) + 1
        return literal(text)

    def _define(self, declaration: str, items: list[str], public: bool, name: str) -> str:
        self.lines += (
            f"{'' if public else 'static '}const {declaration} = {{",
            ",\n".join(items),
            "};",
        )
        return name
