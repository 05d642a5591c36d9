import type { Decision } from "./decision.js";

/** Every error that this package throws on purpose. A fault in the caller's input has the code `bad_request`. */
export class ParleyError extends Error {
  override readonly name: string = "ParleyError";
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Thrown by `requireAllowed()`. Its code is `unauthorized`, `forbidden` or `consent_required`. */
export class NotAllowedError extends ParleyError {
  override readonly name: string = "NotAllowedError";
  readonly decision: Decision;

  constructor(decision: Decision) {
    super(decision.code ?? "forbidden", decision.message);
    this.decision = decision;
  }
}

/** What went wrong, whatever was thrown. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return typeof error === "string" ? error : "something other than an Error was thrown";
  const causes = error instanceof AggregateError ? error.errors : error.cause instanceof Error ? [error.cause] : [];
  return [error.message, ...causes.map((cause) => cause?.message)].filter(Boolean).join(": ");
}
