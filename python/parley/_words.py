"""The protocol's fixed words. Each member is also the string that stands for it on the wire."""

from enum import StrEnum, auto


class Verb(StrEnum):
    """What kind of request is made."""

    ASK = "ASK"
    INTENT = "INTENT"
    COMMIT = "COMMIT"
    UNDO = "UNDO"
    EXPAND = "EXPAND"


class Risk(StrEnum):
    """How much harm a commit could do."""

    LOW = auto()
    MEDIUM = auto()
    HIGH = auto()


class Class(StrEnum):
    """What sort of thing an action does. Permissions are chosen by it."""

    READ = auto()
    WRITE = auto()
    SEND = auto()
    DELETE = auto()
    PURCHASE = auto()


class Verdict(StrEnum):
    """What the host must do."""

    DENY = "DENY"
    ALLOW = "ALLOW"
    REQUIRE_APPROVAL = "REQUIRE_APPROVAL"

    def __bool__(self) -> bool:
        # As a non-empty string, DENY would be true.
        raise TypeError("a verdict is neither true nor false: compare it with Verdict.ALLOW")


class ErrorCode(StrEnum):
    """The code of a Parley error."""

    BAD_FRAME = auto()
    UNKNOWN_CAPABILITY = auto()
    INVALID_PARAMS = auto()
    UNAUTHORIZED = auto()
    FORBIDDEN = auto()
    CONSENT_REQUIRED = auto()
    NOT_FOUND = auto()
    EXPIRED = auto()
    CONFLICT = auto()
    LIMIT = auto()
    UNAVAILABLE = auto()
    INTERNAL = auto()


class Outcome(StrEnum):
    """How an action ended. One that did not happen gets its charges back, and one that is unknown is in doubt."""

    HAPPENED = auto()
    DID_NOT_HAPPEN = auto()
    UNKNOWN = auto()


class State(StrEnum):
    """How an agent stands."""

    CREATED = "CREATED"
    ACTIVE = "ACTIVE"
    UNVERIFIED = "UNVERIFIED"
    RESTRICTED = "RESTRICTED"
    IDLE = "IDLE"
    EXPIRED = "EXPIRED"
    PAUSED = "PAUSED"
    REVOKED = "REVOKED"
    COMPROMISED = "COMPROMISED"


class Reason(StrEnum):
    """Why a decision is what it is. A caveat that fails gives its own name."""

    GRANTED = auto()
    APPROVED = auto()
    NO_GRANT = auto()
    STALE_PROOF = auto()
    BAD_PROOF = auto()
    BAD_TOKEN = auto()
    UNTRUSTED = auto()
    WRONG_HOLDER = auto()
    BAD_SIGNATURE = auto()
    REVOKED = auto()
    PAUSED = auto()
    DISCONNECTED = auto()
    PAYMENTS_DISABLED = auto()
    UNVERIFIED = auto()
    RESTRICTED = auto()
    SERVICE = "svc"
    VERB = "verbs"
    CAPABILITY = "can"
    EXPIRED = "exp"
    NOT_YET_VALID = "nbf"
    ONLY = auto()
    PER = auto()
    SPEND = auto()
    RISK = auto()
    RESOURCE = "res"
    ARGS = auto()
    CONTACT = auto()
    CATEGORY = auto()
    GEO = auto()
    HOURS = auto()
    METER = auto()
    APPROVAL = auto()
    PERMIT = auto()
    PERMISSION_REVOKED = auto()
    DEPTH = auto()
    CHECKED = auto()
    CLEARED = auto()
    UNKNOWN_CAVEAT = auto()
    MALFORMED_CAVEAT = auto()
    MISSING_FACT = auto()
    APPROVAL_USED = auto()
    UNDESCRIBED = auto()
    COST_UNKNOWN = auto()
    IN_DOUBT = auto()
    CONTENTS = auto()
