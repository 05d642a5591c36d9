import type * as Core from "../../generated/core.js";
import { Decision } from "./decision.js";
import { ParleyError } from "./errors.js";
import { stringify, unwrap } from "./json.js";
import { runtime } from "./runtime.js";
import type { AuthorizeRequest, UnixSeconds } from "./types.js";

const encoder = new TextEncoder();
/** Room for the usual request, since a new buffer costs more than the encoding. */
const scratch = new Uint8Array(16_384);

/** The clock's time, in the unit that every time here has. */
export function unixNow(): UnixSeconds {
  return Math.floor(Date.now() / 1000);
}

/**
 * Decides requests, and remembers the grants that it has verified. The cache saves work and never changes an answer.
 * The functions `authorize` and `call` share one engine, so you need your own only to choose its capacity.
 */
export class Engine {
  readonly #native: Core.Engine;

  /** `capacity` is in bytes of tokens: 4 MiB unless given, and 0 turns the cache off. */
  constructor({ capacity }: { capacity?: number } = {}) {
    if (capacity !== undefined && capacity !== capacity >>> 0) {
      throw new ParleyError("bad_request", "capacity: expected a whole number of bytes, below 4 GiB");
    }
    this.#native = new runtime.Engine(capacity);
  }

  /** A denial is a decision. A malformed request throws a `ParleyError`. */
  authorize(request: AuthorizeRequest): Decision {
    const { now = unixNow() } = request ?? {};
    return new Decision(unwrap(this.call("authorize", stringify({ ...request, now }))));
  }

  /** Runs `op` on JSON text. The answer, `{"ok": …}` or `{"error": …}`, has the same bytes in every language. */
  call(op: string, json: string | Uint8Array): string {
    if (typeof op !== "string" || (typeof json !== "string" && !isBytes(json))) {
      throw new TypeError("call(op, json) takes a string, and JSON text as a string or a Uint8Array");
    }
    return this.#native.call(op.slice(0, MAX_OP_LENGTH), toBytes(json));
  }
}

/** Longer than any op, and than the part of one that an error quotes. */
const MAX_OP_LENGTH = 1024;

/** Unlike `instanceof`, this holds for an array from another realm, such as a test runner's. */
function isBytes(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && Object.prototype.toString.call(value) === "[object Uint8Array]";
}

/** The bytes to hand to the WASM at once. Text that the core must refuse is replaced by bytes that it refuses alike. */
export function toBytes(text: string | Uint8Array): Uint8Array {
  // WASM memory never shrinks, so input past the limit is not copied in whole.
  const limit = runtime.maxBytes();
  if (text.length > limit) return new Uint8Array(limit + 1);
  if (typeof text !== "string") return text;
  // The encoder would turn a lone surrogate into U+FFFD.
  if (!text.isWellFormed()) return Uint8Array.of(0xff);
  const fits = text.length * 3 <= scratch.length;
  return fits ? scratch.subarray(0, encoder.encodeInto(text, scratch).written) : encoder.encode(text);
}

let shared: Engine | undefined;

function sharedEngine(): Engine {
  shared ??= new Engine();
  return shared;
}

/** Decides whether an agent may act. A denial is a decision. A malformed request throws a `ParleyError`. */
export function authorize(request: AuthorizeRequest): Decision {
  return sharedEngine().authorize(request);
}

/** Runs `op` on JSON text. The answer, `{"ok": …}` or `{"error": …}`, has the same bytes in every language. */
export function call(op: string, json: string | Uint8Array): string {
  return sharedEngine().call(op, json);
}

/** `call`, with values in and out. */
export function run<T>(op: string, input: unknown): T {
  return unwrap(call(op, stringify(input)));
}
