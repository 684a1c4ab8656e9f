"""Which memories `system` shows, and how much of its room each section gets."""

from collections.abc import Iterable, Sequence

from longthread.features.context.memory_lines import Memories
from longthread.features.context.pin import Section
from longthread.features.context.snapshot import Snapshot
from longthread.features.memories import profile
from longthread.features.memories.line import Line
from longthread.runtime import tokens

_OTHER_THREADS_SHARE, _SHARED_SHARE = 0.2, 0.25
# Instructions, skills and what is newer than the profile share this much with the tags and the
# preface. With the default profile, that makes 900 tokens.
_BESIDE_THE_PROFILE, _FRAMING_TOKENS = 400, 140
_PROFILE_LINE_TOKENS = 4


class Selector:
    """Chooses for one turn. Observations of what lies before seq `cut` are the last to go."""

    def __init__(self, snapshot: Snapshot, speaker: str | None, room: int, cut: int) -> None:
        self._room, self._profile_tokens = room, snapshot.settings.profile.max_tokens
        own = snapshot.own_memories
        others = _unrepeated(snapshot.other_memories, own)
        self._profile = profile.in_order([*own, *others], snapshot.settings.profile.names)
        self._rules = Memories.own([*own, *others]).where(lambda line: is_general(line, speaker))
        self._shared_rules = snapshot.shared_memories.where(lambda line: is_general(line, speaker))
        self._here = _ordinary(sorted(own, key=lambda line: line.first_seq >= cut))
        self._elsewhere = _ordinary(others)
        # A profile that the caller's filter has thinned no longer speaks for other memories.
        self._is_profiled = bool(self._profile) and not snapshot.filters.metadata
        self._skills = Memories.own(snapshot.skills)
        self._shared = snapshot.shared_memories.others

    def within(
        self, allowance: int, document_sizes: Sequence[int]
    ) -> tuple[dict[Section, Memories], int | None]:
        """The memories, and the tokens that each document is shortened to, if any must be."""
        standing = self._rules.best(allowance)
        standing |= self._shared_rules.best((allowance - standing.cost) // 2)
        left = allowance - standing.cost
        lines = _leading(self._profile, min(left // 2, self._profile_tokens * 5 // 4))
        left -= (profile_tokens := tokens.count(profile.render(lines)))
        has_memories = self._here.lines or self._elsewhere.lines or self._shared.lines
        share = tokens.fair_share(document_sizes, left * 2 // 3 if has_memories else left)
        left -= sum(min(size, share) for size in document_sizes)

        skills_room, others, parts = left // 8, self._elsewhere, 3 if self._here.lines else 1
        if self._is_profiled:
            spare = self._profile_tokens + _BESIDE_THE_PROFILE - _FRAMING_TOKENS - profile_tokens
            spare -= self._rules.where(lambda line: not _is_given(line)).cost
            newer = others.where(lambda line: not (line.profiled or _is_given(line)))
            skills_room = min(skills_room, max(spare // 2, spare - newer.cost))
            shown = set(map(id, newer.best(spare - self._skills.best(skills_room).cost).lines))
            others = others.where(lambda line: _is_given(line) or id(line) in shown)
        skills = self._skills.best(skills_room)
        left -= skills.cost
        elsewhere = others.best(min(int(self._room * _OTHER_THREADS_SHARE), left // parts))
        left -= elsewhere.cost
        shared = self._shared.best(min(int(self._room * _SHARED_SHARE), left // parts))
        memories: dict[Section, Memories] = {
            "standing": standing,
            "profile": Memories.own(lines),
            "skills": skills,
            "shared": shared,
            "elsewhere": elsewhere,
            "here": self._here.best(left - shared.cost),
        }
        return memories, share if share < max(document_sizes) else None


def is_general(line: Line, speaker: str | None) -> bool:
    """Whether it is an instruction that `system` may hold. Where several people speak, one's own
    instructions go in the notes of their turns, since `system` is the same for all."""
    return line.standing and not line.in_company and line.binds(speaker)


def _is_given(line: Line) -> bool:
    return line.kind == "fact" and line.vouched_by in (None, "user")


def _ordinary(lines: Iterable[Line]) -> Memories:
    return Memories.own(line for line in lines if line.kind != "profile" and not line.standing)


def _leading(lines: Iterable[Line], room: int) -> list[Line]:
    """As many as fit, in their order."""
    taken = []
    for line in lines:
        if (needed := line.tokens + _PROFILE_LINE_TOKENS) <= room:
            room -= needed
            taken.append(line)
    return taken


def _unrepeated(lines: Iterable[Line], shown: list[Line]) -> list[Line]:
    """By what they say, since a clone's memories are copies of its source's. A line of the profile
    may say the same as the memory that it rests on."""
    first = {(line.day, line.text): line for line in shown}
    return [
        line
        for line in lines
        if line.kind == "profile" or first.setdefault((line.day, line.text), line) is line
    ]
