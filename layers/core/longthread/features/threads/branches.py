"""The branches of a conversation: clones of one thread, of which one is in view at a time."""

from functools import partial

from longthread.features.threads.description import Branch, Description
from longthread.features.threads.listing import ThreadList, Wanted
from longthread.features.threads.store import Thread, Threads
from longthread.values import limits
from longthread.values.address import Place


class Branches:
    """A branch out of view is hidden, like a thread that is not remembered."""

    def __init__(self, threads: Threads, listed: ThreadList) -> None:
        self._threads = threads
        self._listed = listed

    def root_of(self, place: Place) -> str:
        thread = self._threads.get(place)
        return thread.branch.root if thread.branch else thread.id

    def others(self, place: Place) -> list[str]:
        """The names of the conversation's other branches."""
        thread = self._threads.get(place)
        wanted = thread.branch and Wanted(branches_of=thread.branch.root)
        listed = self._listed.page(place, limits.PAGE_ITEMS, None, wanted).items if wanted else []
        return [other.id for other in listed if other.id != thread.id]

    def take_view(self, source: Place, fork: Place, root: str) -> None:
        """A new branch is made in view. Its source may not have been a branch until now."""

        def put_away(about: Description) -> Description:
            branch = about.branch or Branch(root=root)
            return _viewed(about.model_copy(update={"branch": branch}), in_view=False)

        self._threads.describe(source, put_away)
        self._put_away_others(fork, root)

    def switch_to(self, place: Place) -> Thread:
        thread = self._threads.get(place)
        if not thread.branch:
            return thread
        # The others first, so that two versions are never remembered together.
        self._put_away_others(place, thread.branch.root)
        if thread.branch.in_view:
            return thread
        return self._threads.describe(place, partial(_viewed, in_view=True))

    def _put_away_others(self, place: Place, root: str) -> None:
        wanted = Wanted(branches_of=root, in_view=True)
        for other in self._listed.page(place, limits.PAGE_ITEMS, None, wanted).items:
            if (there := place.in_thread(other.id)) != place:
                self._threads.describe(there, partial(_viewed, in_view=False))


def _viewed(about: Description, in_view: bool) -> Description:
    branch = about.branch and about.branch.model_copy(update={"in_view": in_view})
    return about.model_copy(update={"branch": branch})
