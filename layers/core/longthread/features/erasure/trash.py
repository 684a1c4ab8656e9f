"""What has been retired and waits to be purged: a thread, or all of a resource."""

from dataclasses import astuple, dataclass, replace

from longthread.values.address import Place


@dataclass(frozen=True)
class Trash:
    generation: str
    # The thread's digest, or "-" for a resource.
    thread: str
    # The listing tag of the thread's own memories, or "-" if they are not to go with it.
    memories: str
    is_second_pass: int = 0

    @classmethod
    def load(cls, entry: str) -> "Trash":
        generation, thread, memories, is_second_pass = entry.split()
        return cls(generation, thread, memories, int(is_second_pass))

    def dump(self) -> str:
        return " ".join(map(str, astuple(self)))

    @property
    def is_resource(self) -> bool:
        return self.thread == "-"

    @property
    def again(self) -> "Trash":
        return replace(self, is_second_pass=1)


def gone_member(thread: Place, ref: str) -> str:
    """What `R:gone` keeps of a deleted thread's message: see transfer/deleted.py."""
    return thread.thread[:12] + ref[:12]
