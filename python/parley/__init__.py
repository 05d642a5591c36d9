"""Give an AI agent real authority, and stay in charge. Every rule runs in the Rust core."""

from . import _native, caveats
from ._action import Action, Money, Proof, Standing
from ._decision import AnsweringGrant, ApprovalNeeded, Charge, Decision, LimitUsage
from ._engine import Engine, authorize, call
from ._errors import ApprovalRequired, BadRequest, Denied, NotAllowed, ParleyError
from ._signing import Block, Grant, Inspection, SecretKey, Statement, inspect, read_statement
from ._text import canonical, display_reply, estimate, lens, lens_reply, printable, proposal_hash
from ._words import Class, Code, Reason, Risk, Verb, Verdict

__version__ = _native.VERSION

__all__ = [
    "Action",
    "AnsweringGrant",
    "ApprovalNeeded",
    "ApprovalRequired",
    "BadRequest",
    "Block",
    "Charge",
    "Class",
    "Code",
    "Decision",
    "Denied",
    "Engine",
    "Grant",
    "Inspection",
    "LimitUsage",
    "Money",
    "NotAllowed",
    "ParleyError",
    "Proof",
    "Reason",
    "Risk",
    "SecretKey",
    "Standing",
    "Statement",
    "Verb",
    "Verdict",
    "authorize",
    "call",
    "canonical",
    "caveats",
    "display_reply",
    "estimate",
    "inspect",
    "lens",
    "lens_reply",
    "printable",
    "proposal_hash",
    "read_statement",
]
