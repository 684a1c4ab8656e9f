"""POST /v1/search."""

from dataclasses import replace

from longthread.api.routing import Call, OfResource, Routes
from longthread.features.recall import search as searching
from longthread.features.recall.filters import SecretsOf
from longthread.features.recall.search import Results, SearchOptions
from longthread.features.redaction.redactor import Redactor
from longthread.values.wire import Shared

route = Routes()


class SearchRequest(SearchOptions, OfResource):
    shared: Shared = None


@route("POST", "/v1/search", "read")
def search(call: Call, request: SearchRequest) -> Results:
    """Search a resource's messages and memories by meaning and by keyword."""
    # A hidden thread is searched only by its name.
    address = replace(call.address_in(request, None), place=call.place(request, request.thread))
    address = call.sharing(address, request.shared, "resource")
    secrets_of: SecretsOf = request.thread or False
    if request.agent:
        agent = call.services.agents.at(address.at(None, request.agent))
        request = Redactor(agent.redact).fields(request, "query")
        secrets_of = agent.recall.secrets or secrets_of
    return searching.search(call.services.searcher, address, request, secrets_of)
