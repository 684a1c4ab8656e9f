"""GET /v1/timeline."""

from pydantic import Field

from longthread.api.routing import Call, OfResource, PagedByNumber, Routes
from longthread.features.context.timeline import Track, read_tracks
from longthread.values.wire import Id, Page

route = Routes()

_TRACKS_PER_PAGE = 100


class TimelineRequest(OfResource, PagedByNumber):
    thread: Id | None = Field(default=None, description="Only this one, or 404.")


@route("GET", "/v1/timeline", "read")
def get_timeline(call: Call, request: TimelineRequest) -> Page[Track]:
    """Threads with their cuts, the most recently active first; at most 100 a page."""
    place, threads = call.place(request, request.thread), call.services.threads
    if request.thread:
        return Page[Track](items=read_tracks(call.services.redis, place, [threads.get(place)]))
    page = call.services.thread_list.page(
        place, min(request.limit, _TRACKS_PER_PAGE), request.position
    )
    tracks = read_tracks(call.services.redis, place, page.items)
    return Page[Track](items=tracks, next_cursor=page.next_cursor)
