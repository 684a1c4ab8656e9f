"""Who is asking, and what their key lets them reach."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from longthread.values import jsontext, limits
from longthread.values.errors import Fault, Problem

Access = Literal["read", "write", "admin"]
_RANK = get_args(Access)


@dataclass(frozen=True)
class Caller:
    """The holder of a key or a token, and the checks of what a request of theirs may reach."""

    vault: str
    resource: str | None
    access: Access
    secret: str = field(repr=False)
    is_root: bool = False
    # What would let an access token write.
    missing_scope: str | None = None
    expires_at: datetime | None = None
    # For a key fixed to a resource: the others that it may draw on.
    shared: tuple[str, ...] = ()
    # For a key fixed to a resource: whether it reaches private agents, as all other keys do.
    private: bool = False

    @property
    def reaches_private(self) -> bool:
        return self.resource is None or self.private

    def may(self, access: Access) -> bool:
        return _RANK.index(self.access) >= _RANK.index(access)

    def require(self, access: Access) -> None:
        if self.missing_scope and access == "write":
            raise Problem(Fault.FORBIDDEN, f"This needs a token with scope {self.missing_scope}.")
        if not self.may(access):
            raise Problem(
                Fault.FORBIDDEN, f"This needs {access} access; the key has {self.access}."
            )

    def require_root(self) -> None:
        if not self.is_root:
            raise Problem(Fault.FORBIDDEN, "This needs the root key.")

    def require_whole_vault(self) -> None:
        if self.resource is not None:
            raise Problem(Fault.FORBIDDEN, "This needs a key that is not fixed to one resource.")

    def reach(self, resource: str | None) -> str:
        """The resource that a request means."""
        if self.resource is not None and resource not in (None, self.resource):
            raise Problem(Fault.FORBIDDEN, "The key is fixed to another resource.")
        meant = resource or self.resource
        if meant is None:
            raise Problem(Fault.INVALID, "resource: required, since the key does not fix one.")
        return meant

    def reach_shared(self, named: Sequence[str] | None, own: str | None) -> list[str]:
        """The resources that a request draws on beside its own."""
        meant = [*dict.fromkeys(self.shared if named is None else named)]
        meant = [resource for resource in meant if resource != own]
        for resource in meant if self.resource is not None else ():
            if resource not in self.shared:
                detail = f"shared: the key may not read {jsontext.dump(resource)}."
                raise Problem(Fault.FORBIDDEN, detail)
        # A token's claim can be longer than any request, and no part of it is the obvious one.
        if len(meant) > limits.SHARED_RESOURCES:
            detail = f"shared: name up to {limits.SHARED_RESOURCES} of the token's {len(meant)}."
            raise Problem(Fault.INVALID, detail)
        return meant

    def reach_vault(self, vault: str | None) -> str:
        if vault is not None and not self.is_root:
            raise Problem(Fault.FORBIDDEN, "Only the root key may name a vault.")
        return vault or self.vault
