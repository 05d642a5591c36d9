export type { Cap, Caveat, Hours, Limit, Meter, Patterns, Permission, PlainLimit } from "./caveat.js";
export type { AnsweringGrant, ApprovalNeeded, Charge, Decision, LimitUsage, Reason, Verdict } from "./decision.js";
export { authorize, call, Engine, unixNow } from "./engine.js";
export { NotAllowedError, ParleyError } from "./errors.js";
export type { Json } from "./json.js";
export { type GrantOptions, SecretKey, type Validity } from "./key.js";
export * from "./ops.js";
export type * from "./types.js";
