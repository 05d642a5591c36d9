"""Let an AI agent act for you, within limits that you set. Every rule runs in the Rust core."""

from . import _native, caveats, policy, stores
from ._action import Action, Money, Proof, Standing
from ._admin import Admin, User
from ._authority import Link, Verified, link, verify
from ._blocking import sync
from ._call import Call
from ._client import Client, connect
from ._decision import AnsweringGrant, ApprovalNeeded, Charge, Decision, LimitUsage
from ._engine import Engine, authorize, call
from ._errors import ApprovalRequired, BadRequest, Denied, NotAllowed, ParleyError
from ._gated import Gated, Tool, gated
from ._guard import Guard, Guarded, Reserved
from ._home import Home
from ._plan import Choice, Clarify, Effect, Fix, Plan, Refusal
from ._records import Budget, Doubt, Lasting, Log, LogEntry, Offer, Request, Status
from ._reply import ConsentRequired, Fault, Pending, Proposal, Reply, patched
from ._server import Listener
from ._service import Intent, Service
from ._signing import Block, Grant, Inspection, SecretKey, Statement, inspect, read_statement
from ._text import canonical, display_reply, estimate, lens, lens_reply, printable, proposal_hash
from ._words import Class, ErrorCode, Outcome, Reason, Risk, State, Verb, Verdict

__version__ = _native.VERSION

__all__ = [
    "Action",
    "Admin",
    "AnsweringGrant",
    "ApprovalNeeded",
    "ApprovalRequired",
    "BadRequest",
    "Block",
    "Budget",
    "Call",
    "Charge",
    "Choice",
    "Clarify",
    "Class",
    "Client",
    "ConsentRequired",
    "Decision",
    "Denied",
    "Doubt",
    "Effect",
    "Engine",
    "ErrorCode",
    "Fault",
    "Fix",
    "Gated",
    "Grant",
    "Guard",
    "Guarded",
    "Home",
    "Inspection",
    "Intent",
    "Lasting",
    "LimitUsage",
    "Link",
    "Listener",
    "Log",
    "LogEntry",
    "Money",
    "NotAllowed",
    "Offer",
    "Outcome",
    "ParleyError",
    "Pending",
    "Plan",
    "Proof",
    "Proposal",
    "Reason",
    "Refusal",
    "Reply",
    "Request",
    "Reserved",
    "Risk",
    "SecretKey",
    "Service",
    "Standing",
    "State",
    "Statement",
    "Status",
    "Tool",
    "User",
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
    "sync",
    "verify",
]
