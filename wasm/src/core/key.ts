import type { Caveat } from "./caveat.js";
import { call, run, unixNow } from "./engine.js";
import { ParleyError } from "./errors.js";
import { stringify, unwrap } from "./json.js";
import { runtime } from "./runtime.js";
import type { Action, Approval, Claim, Proof, PublicKey, UnixSeconds } from "./types.js";

const APPROVAL_SECONDS = 600;

export interface GrantOptions {
  /** The key that receives the grant. */
  holder: PublicKey;
  caveats: readonly Caveat[];
  /** The clock's time, unless given. */
  iat?: UnixSeconds;
}

/** A key that signs: a person's, an agent's or an authority's. Printing it or serializing it never shows its seed. */
export class SecretKey {
  readonly publicKey: PublicKey;
  readonly #seed: string;

  private constructor(seed: string) {
    this.publicKey = run("public_key", { seed });
    this.#seed = seed;
  }

  /** A new key, from the host's random source. */
  static generate(): SecretKey {
    return new SecretKey(randomText(32));
  }

  /** The key of 32 bytes, or of the text that `exposeSeed()` gave. */
  static fromSeed(seed: string | Uint8Array): SecretKey {
    return new SecretKey(ArrayBuffer.isView(seed) ? base64url(seed) : typeof seed === "string" ? seed.trim() : seed);
  }

  /** Whoever has this text can sign as this key. */
  exposeSeed(): string {
    return this.#seed;
  }

  /** A grant from this person, as a token. An unknown or malformed caveat is refused. */
  issue({
    holder,
    caveats,
    iat = unixNow(),
    nonce = randomText(12),
    ...rest
  }: GrantOptions & { nonce?: string }): string {
    return run("issue", { ...rest, seed: this.#seed, holder, caveats: checked(caveats), iat, nonce });
  }

  /** Passes on a grant that this key holds. The caveats add to the token's own. */
  delegate(token: string, { holder, caveats, iat = unixNow(), ...rest }: GrantOptions): string {
    return run("delegate", { ...rest, seed: this.#seed, token, holder, caveats: checked(caveats), iat });
  }

  /** Proves that this agent asks for `action`. */
  prove(action: Action, ts: UnixSeconds = unixNow()): Proof {
    const [actionJson, tsJson] = [stringify(action, { name: "action" }), stringify(ts, { name: "ts" })];
    return unwrap(runtime.proveAction(this.#seed, actionJson, tsJson));
  }

  /** Approves a decision's `approval`, for ten minutes unless `exp` is given. Attach the result to `statements`. */
  approve(approval: Approval, { iat = unixNow(), exp = iat + APPROVAL_SECONDS }: Partial<Validity> = {}): string {
    if (!approval) throw new ParleyError("bad_request", "approval: only a REQUIRE_APPROVAL decision has one");
    const { chain, service, hash, waives } = approval;
    return this.sign({ typ: "approval", body: { chain, service, hash, waives } }, { iat, exp });
  }

  /** A signed statement, as a token. */
  sign(claim: Claim, { iat = unixNow(), exp }: Validity): string {
    return run("sign_statement", { ...claim, seed: this.#seed, iat, exp });
  }

  toJSON(): PublicKey {
    return this.publicKey;
  }

  toString(): PublicKey {
    return this.publicKey;
  }
}

export interface Validity {
  /** The clock's time, unless given. */
  iat?: UnixSeconds;
  /** The first second at which the statement no longer counts. */
  exp: UnixSeconds;
}

/** Dropping `svc: undefined` from a permission would widen it, so here `undefined` is refused. */
function checked(caveats: readonly Caveat[]): readonly Caveat[] {
  if (!Array.isArray(caveats)) throw new ParleyError("bad_request", "caveats: expected an array");
  unwrap(call("check_caveats", stringify(caveats, { name: "caveats", refuseUndefined: true })));
  return caveats;
}

function randomText(bytes: number): string {
  return base64url(crypto.getRandomValues(new Uint8Array(bytes)));
}

function base64url(bytes: Uint8Array): string {
  const binary = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
  return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
