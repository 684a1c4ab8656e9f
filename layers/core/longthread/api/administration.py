"""/v1/agents and /v1/keys."""

from pydantic import Field, StrictBool

from longthread.api.messages import Deleted
from longthread.api.routing import Call, Paged, Routes
from longthread.features.access.caller import Access
from longthread.features.access.keyring import Grant, Key, NewKey
from longthread.features.agents.store import Agent
from longthread.features.documents.document import Ttl
from longthread.features.schedule.job import Job
from longthread.values.address import DEFAULT_AGENT, Place
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Count, Id, Model, Page, Shared

route = Routes()


class AgentRequest(Model):
    agent: Id = DEFAULT_AGENT


class PutAgentRequest(Agent):
    if_revision: Count | None = Field(default=None, description="409 unless this is current.")


class OfVault(Model):
    vault: Id | None = Field(default=None, description="Only the root key may name one.")


class KeyRequest(OfVault):
    resource: Id | None = Field(default=None, description="Fix the key to this resource.")
    shared: Shared = Field(
        default=None, description="The other resources that it may draw on, and does by default."
    )
    private: StrictBool = Field(
        default=False, description="Though fixed to a resource, it reaches private agents."
    )
    access: Access = "read"
    name: Id | None = Field(default=None, description="A label, shown when keys are listed.")
    ttl_seconds: Ttl | None = Field(
        default=None, description="Until it expires. It never outlives the key that makes it."
    )


class KeysRequest(OfVault, Paged):
    pass


class RevokeRequest(Model):
    id: str = Field(pattern=r"^[0-9a-zA-Z_-]{1,256}$")


@route("GET", "/v1/agents", "read")
def get_agent(call: Call, request: AgentRequest) -> Agent:
    """An agent's settings, with the defaults filled in."""
    return call.services.agents.get(call.caller.vault, request.agent)


@route("GET", "/v1/agents/list", "read")
def list_agents(call: Call, request: Paged) -> Page[Agent]:
    """Every agent that has been given settings."""
    call.caller.require_whole_vault()
    return call.services.agents.page(call.caller.vault, request.limit, request.cursor)


@route("PUT", "/v1/agents", "write")
def put_agent(call: Call, request: PutAgentRequest) -> Agent:
    """Replace an agent's settings, for the whole vault. They apply at once.

    What protects privacy stays as it is unless the request names it: `private`, `redact`,
    `observation.enabled`, `retention_days` and `retention_keeps_memories`.
    """
    call.caller.require_whole_vault()
    vault, services = call.caller.vault, call.services
    request.observation.require_model_among(services.environment.allowed_models)
    saved = services.agents.put(vault, request, request.if_revision, call.operation)
    if saved.shortens_retention:
        services.schedule.hint([Job("retain", Place.whole_vault(vault))])
    return saved.agent


@route("POST", "/v1/keys", "admin")
def create_key(call: Call, request: KeyRequest) -> NewKey:
    """Make a key. It is shown once, and stored only as a digest."""
    caller = call.caller
    resource = caller.reach(request.resource) if caller.resource else request.resource
    vault = caller.reach_vault(request.vault)
    if request.shared and resource is None:
        raise Problem(Fault.INVALID, "shared: needs `resource`. Other keys read the whole vault.")
    shared = tuple(caller.reach_shared(request.shared or [], resource))
    if request.private and not caller.reaches_private:
        raise Problem(Fault.FORBIDDEN, "private: the key cannot give a right that it lacks.")
    grant = Grant(
        vault=vault,
        resource=resource,
        access=request.access,
        name=request.name,
        shared=shared,
        private=request.private,
    )
    return call.services.keyring.create(caller, grant, request.ttl_seconds, call.operation)


@route("GET", "/v1/keys", "admin")
def list_keys(call: Call, request: KeysRequest) -> Page[Key]:
    """The vault's keys that have not expired, without their secrets."""
    vault = call.caller.reach_vault(request.vault)
    return call.services.keyring.list(vault, call.caller.resource, request.limit, request.cursor)


@route("DELETE", "/v1/keys", "admin")
def revoke_key(call: Call, request: RevokeRequest) -> Deleted:
    """Revoke a key. Its next request fails."""
    call.services.keyring.revoke(call.caller, request.id, call.operation)
    return Deleted(deleted=1)
