// The protocol's WASM, and what the host adds to it. Each entry point hands both over here.

import type * as Protocol from "../../generated/protocol.js";
import { ParleyError } from "../core/errors.js";
import { parse, stringify } from "../core/json.js";
import type { SecretKey } from "../core/key.js";
import { provide } from "../core/runtime.js";
import type { PublicKey } from "../core/types.js";
import type { Store } from "./store.js";
import type { StreamAddress, Transport } from "./transport.js";

/** What only Node has: files, sockets and programs. */
export interface Platform {
  /** Throws at once if no store of that name could ever open here. */
  storeOpener(place: string): () => Promise<Store>;
  homeStore(): string;
  homeKey(agent?: string): SecretKey | undefined;
  homeTrust(): PublicKey[];
  listedTrust(): PublicKey[] | undefined;
  disk(): Disk;
  lookUp(asked: Lookups): Promise<object>;
  dial(address: StreamAddress, ca: string | undefined): Transport;
}

/** The disk on which a guard's paths lie. `found` answers its latest look-ups. */
export interface Disk {
  folders: string[];
  home: string;
  found?: object;
}

export interface Lookups {
  resolve: string[];
  list: string[];
  most: number;
}

interface Limits {
  max_frame_bytes: number;
  max_in_flight_per_connection: number;
  max_connections: number;
  transfer_seconds: number;
  idle_seconds: number;
  api_connect_seconds: number;
  post_seconds: number;
  notice_poll_seconds: number;
  store_wait_seconds: number;
  store_answer_seconds: number;
  max_store_connections: number;
  max_batches_per_sync: number;
  max_group_statements: number;
  max_group_bytes: number;
  max_groups_in_flight: number;
  record_seconds: number;
  closing_seconds: number;
  tcp_port: number;
  tls_port: number;
  http_path: string;
}

export let native: typeof Protocol;
export let platform: Platform | undefined;
export let limits: Limits;

export function provideProtocol(loaded: typeof Protocol, host?: Platform): void {
  provide(loaded);
  native = loaded;
  platform = host;
  limits = rule("limits", null);
}

/** Applies one of the rules that need no job. */
export function rule<T>(
  op:
    | "limits"
    | "address"
    | "agent_file"
    | "route"
    | "patch"
    | "x402_choices"
    | "tool_declaration"
    | "tools_file"
    | "advice",
  input: unknown,
): T {
  return parse(rethrowing(() => native.rule(op, stringify(input))));
}

/** The WASM throws its errors as strings. */
export function rethrowing<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw typeof error === "string" ? new ParleyError("bad_request", error) : error;
  }
}
