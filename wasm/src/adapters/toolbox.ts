// What the adapters share: their options, and the call that a framework's tool makes.

// The package's own name lets the host choose how the WASM is loaded.
import "parley-protocol";
import { messageOf, ParleyError } from "../core/errors.js";
import { stringify } from "../core/json.js";
import { ToolCall } from "../gates/call.js";
import { chooser } from "../gates/inside.js";
import type { ForEachCall, GuardChoice, Tool } from "../gates/tool.js";
import type { FaultError } from "../protocol/fault.js";
import type { Labels } from "../protocol/guard.js";
import { rule } from "../protocol/runtime.js";

// biome-ignore lint/suspicious/noExplicitAny: a list of tools does not say which arguments go with which name
export interface ToolDescription<Args = any> extends Tool {
  /** What the person and the log are told, in a line. */
  summary?: ForEachCall<string, [args: Args]>;
}

export interface GuardedOptions<Context, Descriptions = Readonly<Record<string, ToolDescription>>> {
  /** What grants call the place where the tools act. A tool's name is its capability. */
  service: string;
  /** What each tool does, or the text of a tools file. One that is left out is undescribed, and asks. */
  tools?: Descriptions | string;
  labels?: ForEachCall<Labels, [context: Context]>;
}

/** `sent` is what the model wrote, if that is known. A default may be new each time, and must not disguise a replay. */
export type CallOf<Context> = (
  context: Context,
  args: unknown,
  id: string | undefined,
  sent?: unknown,
) => Promise<ToolCall>;

/** Checks the options against the tools' names. What it returns checks one tool, and gives the maker of its calls. */
export function toolbox<Context>(
  names: readonly string[],
  guard: GuardChoice<[Context]>,
  { service, tools = {}, labels }: GuardedOptions<Context, object>,
): (name: string, schema: object | undefined) => CallOf<Context> {
  const choose = chooser(guard);
  if (typeof service !== "string" || !service) throw new ParleyError("bad_request", "service: is required");
  const described = new Map<string, ToolDescription>(
    Object.entries(typeof tools === "string" ? rule<object>("tools_file", tools) : tools),
  );
  for (const name of described.keys()) {
    if (!names.includes(name)) throw new ParleyError("bad_request", `tools.${name}: the tools are ${names.join(", ")}`);
  }

  return (capability, schema) => {
    const { summary, ...tool } = described.get(capability) ?? {};
    const properties = (schema as { properties?: object } | undefined)?.properties;
    try {
      rule("tool_declaration", { tool, arguments: properties && Object.keys(properties) });
    } catch (error) {
      throw new ParleyError("bad_request", `tools.${capability}: ${messageOf(error)}`);
    }
    // A schema may have bounds, such as those of a 64-bit integer, that are refused as numbers.
    const plainSchema = schema && JSON.parse(JSON.stringify(schema, withinSafeRange));
    return async (context, args, id, sent) => {
      return new ToolCall(choose(context), {
        ...{ service, capability, tool, schema: plainSchema, call_id: id || undefined },
        sent: id && sent !== undefined ? await readable(sent) : undefined,
        arguments: typeof args === "object" && !Array.isArray(args) ? (args ?? {}) : { input: args },
        summary: typeof summary === "function" ? summary(args) : summary,
        labels: typeof labels === "function" ? labels(context) : labels,
      });
    };
  };
}

/** A schema may drop or coerce what the core would refuse, such as a huge number or half a surrogate pair. */
async function readable(sent: unknown): Promise<unknown> {
  try {
    if (!/\\ud[89a-f]/.test(stringify({ sent }))) return sent;
  } catch (error) {
    if (!(error instanceof ParleyError)) throw error;
  }
  return digest(sent);
}

/** A name for a model's JSON, whatever the order of its keys. */
export async function digest(value: unknown): Promise<string> {
  const text = new TextEncoder().encode(JSON.stringify(value, inKeyOrder));
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", text));
  return Array.from(bytes.subarray(0, 16), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function inKeyOrder(_: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

function withinSafeRange(_: string, value: unknown): unknown {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? String(value) : value;
}

/** Files the request of a call that needs approval. Whatever else is wrong, the model hears when the call is run. */
export async function ask(call: ToolCall): Promise<FaultError | undefined> {
  try {
    const { error } = await call.foresee("tool_ask");
    return error?.approval ? error : undefined;
  } catch (error) {
    if (call.advice(error) === undefined) throw error;
    return undefined;
  }
}
