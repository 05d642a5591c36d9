// Any REST API as a service. The mapping is Rust's; this carries its requests.

import { pathToFileURL } from "node:url";
import { Session } from "../../generated/openapi.js";
import { unixNow } from "../core/engine.js";
import { ParleyError } from "../core/errors.js";
import { parse, stringify, unwrap } from "../core/json.js";
import type { Risk } from "../core/types.js";
import type { Tool } from "../gates/tool.js";
import { type Service, type ServiceOptions, service } from "../protocol/service.js";
import { Outbound, type Request } from "./outbound.js";

export interface OpenAPIOptions extends Pick<ServiceOptions, "trust" | "store" | "endpoint" | "onError"> {
  /** Where the API is, in place of the spec's servers. A query on it is sent with every request, as a credential. */
  baseUrl?: string | URL;
  /** Sent with every request. The model can neither see nor replace them. */
  headers?: Readonly<Record<string, string>>;
  /** The service's id, if not the API's host. */
  id?: string;
  /** What the capabilities' names start with, if not the first two words of the title. */
  prefix?: string;
  /** How many seconds the API may take over a request, if not 30. */
  timeout?: number;
  /** What operations do, by their ids. A write that nothing describes asks, and its cost is unknown. */
  tools?: Readonly<Record<string, Tool>>;
  /** A described write's risk, from its method in upper case and its path template. `undefined` leaves it as it was. */
  risk?(method: string, path: string): Risk | undefined;
  /** Whether to offer an operation. */
  include?(method: string, path: string): boolean;
  /** Hears of each operation that cannot be mapped, in place of `console.warn`. */
  onSkip?(line: string): void;
}

interface Contents {
  routes: [method: string, path: string][];
  /** The environment variables that its preset reads. */
  variables: string[];
  /** How the names of those with credentials start. */
  variable_prefix: string;
}

interface Adapted {
  config: { id: string; name: string; summary: string; timeout: number; require_grant: boolean; capabilities: [] };
  skipped: string[];
  lacking: string[];
}

type Turn = { send: Request; state: unknown } | { answer: string };

/** What `loadOpenAPI` and `loadPreset` give, for `fromOpenAPI`. */
export class Spec {
  /** @internal */
  readonly session: Session;
  /** @internal */
  readonly contents: Contents;

  /** @internal */
  constructor(session: Session, contents: Contents) {
    this.session = session;
    this.contents = contents;
  }
}

/** Reads the spec at a path or an HTTP(S) URL, in JSON or YAML, and the documents that it refers to. */
export async function loadOpenAPI(spec: string | URL): Promise<Spec> {
  return load(new Session(), { spec: locate(spec) });
}

/** Reads a preset, by its name or its path, and its spec or the one that is given. */
export async function loadPreset(preset: string | URL, spec?: string | URL): Promise<Spec> {
  const session = new Session();
  const isShipped = call<unknown[]>(session, "presets", null).includes(preset);
  return load(session, { preset: isShipped ? preset : locate(preset), spec: spec && locate(spec) });
}

/** The API as a service. `spec` is a loaded one, or a whole document as an object. */
export function fromOpenAPI(spec: Spec | object, options: OpenAPIOptions = {}): Service {
  const { baseUrl, headers = {}, id, prefix, timeout, tools, risk, include, onSkip, ...hosting } = options;
  const loaded = spec instanceof Spec ? spec : fromDocument(spec);
  const { routes, variables, variable_prefix } = loaded.contents;
  const names = [...variables, ...Object.keys(process.env).filter((name) => name.startsWith(variable_prefix))];
  const session = loaded.session.fork();
  const { config, skipped, lacking } = call<Adapted>(session, "adapt", {
    base_url: baseUrl?.toString(),
    headers: Symbol.iterator in headers ? Array.from(headers as unknown as Headers) : Object.entries(headers),
    id,
    prefix,
    timeout,
    tools,
    variables: Object.fromEntries(names.map((name) => [name, process.env[name]])),
    exclude: routes.filter((route) => include && !include(...route)),
    risks: routes.map((route) => [...route, risk?.(...route)]).filter(([, , chosen]) => chosen),
  });
  for (const line of skipped) onSkip ? onSkip(line) : console.warn(`parley: skipped ${line}`);
  for (const line of lacking) console.warn(`parley: ${line}`);

  const outbound = outboundOf(session);
  const { name, summary, require_grant: requireGrant, capabilities } = config;
  const declared = { ...hosting, id: config.id, name, summary, timeout: config.timeout, requireGrant };
  return service(declared).adapt(capabilities, async (need) => {
    let turn = call<Turn>(session, "begin", { ...parse<{ call: object }>(need).call, now: unixNow() });
    while ("send" in turn) {
      const { outcome, body } = await outbound.send(turn.send);
      turn = call<Turn>(session, "resume", { state: turn.state, outcome, now: unixNow() }, body);
    }
    return turn.answer;
  });
}

async function load(session: Session, source: object): Promise<Spec> {
  const outbound = outboundOf(session);
  let step = call<{ send: Request } | Contents>(session, "load", source);
  while ("send" in step) {
    const { outcome, body } = await outbound.send(step.send);
    step = call(session, "loaded", { outcome }, body);
  }
  return new Spec(session, step);
}

function fromDocument(document: unknown): Spec {
  if (typeof document !== "object" || document instanceof URL || document instanceof Promise) {
    throw new ParleyError("bad_request", "spec: expected a document, or the result of `await loadOpenAPI(…)`");
  }
  const session = new Session();
  return new Spec(session, call(session, "parse", null, Buffer.from(stringify(document))));
}

function call<T>(session: Session, op: string, input: unknown, bytes: Uint8Array = new Uint8Array()): T {
  return unwrap(session.call(op, stringify(input), bytes));
}

function outboundOf(session: Session): Outbound {
  return new Outbound((addresses) => call(session, "check_addresses", addresses));
}

function locate(place: string | URL): string {
  return String(place).includes("://") ? String(place) : pathToFileURL(String(place)).href;
}
