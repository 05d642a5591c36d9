"""Let an AI agent act for you, within limits that you set. Every rule runs in the Rust core."""

from . import _native, caveats, policy, stores
from ._action import Action, Money, Proof, Standing
from ._authority import Link, Verified, link, verify
from ._call import Call
from ._client import Client, connect
from ._decision import AnsweringGrant, ApprovalNeeded, Charge, Decision, LimitUsage
from ._engine import Engine, authorize, call
from ._errors import ApprovalRequired, BadRequest, Denied, NotAllowed, ParleyError
from ._gated import Tool, gated
from ._guard import Guard, Guarded, Reserved
from ._home import Home
from ._plan import Choice, Clarify, Effect, Fix, Plan, Refusal
from ._reply import ConsentRequired, Fault, Pending, Proposal, Reply, patched
from ._server import Listener
from ._service import Intent, Service
from ._signing import Block, Grant, Inspection, SecretKey, Statement, inspect, read_statement
from ._text import canonical, display_reply, estimate, lens, lens_reply, printable, proposal_hash
from ._words import Class, ErrorCode, Outcome, Reason, Risk, Verb, Verdict

__version__ = _native.VERSION

__all__ = [
    "Action",
    "AnsweringGrant",
    "ApprovalNeeded",
    "ApprovalRequired",
    "BadRequest",
    "Block",
    "Call",
    "Charge",
    "Choice",
    "Clarify",
    "Class",
    "Client",
    "ErrorCode",
    "ConsentRequired",
    "Decision",
    "Denied",
    "Effect",
    "Engine",
    "Fault",
    "Fix",
    "Grant",
    "Guard",
    "Guarded",
    "Home",
    "Inspection",
    "Intent",
    "LimitUsage",
    "Link",
    "Listener",
    "Money",
    "NotAllowed",
    "Outcome",
    "ParleyError",
    "Pending",
    "Plan",
    "Proof",
    "Proposal",
    "Reason",
    "Refusal",
    "Reply",
    "Reserved",
    "Risk",
    "SecretKey",
    "Service",
    "Standing",
    "Statement",
    "Tool",
    "Verb",
    "Verdict",
    "Verified",
    "authorize",
    "call",
    "canonical",
    "caveats",
    "connect",
    "display_reply",
    "estimate",
    "gated",
    "inspect",
    "lens",
    "lens_reply",
    "link",
    "patched",
    "policy",
    "printable",
    "proposal_hash",
    "read_statement",
    "stores",
    "verify",
]
