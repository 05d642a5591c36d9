//! The permanent words of a decision.

use crate::words::words;

words! {
    /// What the host must do.
    pub enum Verdict {
        /// Do not act.
        Deny = "DENY",
        /// Reserve the charges, then act.
        Allow = "ALLOW",
        /// Do not act until the person approves.
        RequireApproval = "REQUIRE_APPROVAL",
    }
}

words! {
    /// The Parley error code of a decision that is not ALLOW.
    pub enum Code {
        /// The agent has shown no valid grant.
        Unauthorized = "unauthorized",
        /// The grant rules the action out.
        Forbidden = "forbidden",
        /// The person can approve the action.
        ConsentRequired = "consent_required",
    }
}

words! {
    /// Why a decision is what it is. A caveat that fails gives its own name.
    #[non_exhaustive]
    pub enum Reason {
        /// A grant allows the action.
        Granted = "granted",
        /// The person approved this action, or all that are like it.
        Approved = "approved",
        /// The request has no grant.
        NoGrant = "no_grant",
        /// The proof's time is too far from now.
        StaleProof = "stale_proof",
        /// The proof is malformed, or is not for this action.
        BadProof = "bad_proof",
        /// The token's size, shape or spelling is wrong.
        BadToken = "bad_token",
        /// The grant's principal is not trusted.
        Untrusted = "untrusted",
        /// The grant is another agent's.
        WrongHolder = "wrong_holder",
        /// A link or a signature of the grant fails.
        BadSignature = "bad_signature",
        /// A block or an agent of the chain is revoked.
        Revoked = "revoked",
        /// An agent of the chain is paused.
        Paused = "paused",
        /// The person has disconnected the service.
        Disconnected = "disconnected",
        /// The person has turned payments off.
        PaymentsDisabled = "payments_disabled",
        /// The person's identity is not verified.
        Unverified = "unverified",
        /// An agent of the chain must ask before every commit.
        Restricted = "restricted",
        /// The service is not listed.
        Service = "svc",
        /// The verb is not listed.
        Verb = "verbs",
        /// The capability matches no pattern.
        Capability = "can",
        /// The grant has expired.
        Expired = "exp",
        /// The grant is not valid yet.
        NotYetValid = "nbf",
        /// The grant is for another proposal.
        Only = "only",
        /// The cost is over the limit for one action.
        Per = "per",
        /// The cost would pass the block's total.
        Spend = "spend",
        /// The risk is too high.
        Risk = "risk",
        /// A resource is outside the set.
        Resource = "res",
        /// An argument is out of bounds.
        Args = "args",
        /// A contact is outside the set.
        Contact = "contact",
        /// The category is outside the set.
        Category = "category",
        /// The country is outside the set.
        Geo = "geo",
        /// It is outside the grant's hours.
        Hours = "hours",
        /// A meter would pass its maximum.
        Meter = "meter",
        /// The grant always asks for this action, or blocks it.
        Approval = "approval",
        /// No permission covers the action.
        Permit = "permit",
        /// The permission that covers the action is revoked.
        PermissionRevoked = "permission_revoked",
        /// The grant was delegated too far.
        Depth = "depth",
        /// Recent standing from the grant's authority is lacking.
        Checked = "checked",
        /// The purchase lacks its authority's clearance.
        Cleared = "cleared",
        /// The grant has a caveat that this engine does not know.
        UnknownCaveat = "unknown_caveat",
        /// The grant has a caveat that is malformed.
        MalformedCaveat = "malformed_caveat",
        /// A limit needs a fact that the action does not give.
        MissingFact = "missing_fact",
        /// The approval for this action has been used.
        ApprovalUsed = "approval_used",
        /// Nobody has said what the action does, and the grant does not allow all that it could.
        Undescribed = "undescribed",
        /// A money limit that no approval lifts applies, so the approval must say what the action costs.
        CostUnknown = "cost_unknown",
        /// The same action was started before, and may have happened.
        InDoubt = "in_doubt",
        /// A folder may hold something that the grant excepts.
        Contents = "contents",
    }
}
