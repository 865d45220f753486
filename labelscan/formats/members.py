"""What a format with members offers. Damage to a container makes all of it unreadable."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from labelscan.common import UnreadableError
from labelscan.model import Selection
from labelscan.storage import Source

MAX_MEMBER_BYTES = 512 << 20  # A member is counted in memory.
MAX_MEMBERS = 3_000_000
MAX_REPEATED_BYTES = 16 << 30  # With links or a dictionary, a small file can list terabytes.


class Member(NamedTuple):
    name: str
    offset: int
    size: int
    packing: tuple[int, ...] = ()  # Whatever else its format needs to read it
    fault: str | None = None  # Why it cannot be read, in a container that is otherwise sound
    absent: bool = False  # A sample without a mask


class Container(NamedTuple):
    # None where the file is one sample after all
    list_members: Callable[[Source, Selection], list[Member] | None]
    # Takes members in the order of their offsets.
    read_members: Callable[[Source, Sequence[Member]], Iterator[bytes]]
    # Whether reaching a member means reading all that lie before it
    reads_in_order: Callable[[Source], bool]
    holds_rows: bool = False  # The members are the masks of one column, and have no names of their own.


def check_member_count(count: int) -> None:
    if count > MAX_MEMBERS:
        raise UnreadableError(f"it has more than {MAX_MEMBERS:,} members, the limit; split it into shards")


def check_repeats(size: int) -> None:
    if size > MAX_REPEATED_BYTES:
        raise UnreadableError(
            f"its members repeat over {MAX_REPEATED_BYTES >> 30} GiB that it stores only once, the limit; "
            "split it into shards"
        )


def fault_of(member: Member) -> str | None:
    if member.size > MAX_MEMBER_BYTES:
        return (
            f"{member.size:,} bytes, over the limit of {MAX_MEMBER_BYTES >> 20} MiB for a member; unpack it"
        )
    return member.fault


def plain_name(name: str) -> str:
    """Without the "./" or "/" that some tools put first."""
    while name.startswith(("./", "/")):
        name = name.partition("/")[2]
    return name
