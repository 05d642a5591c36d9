// One call of a function or a tool, on its way past a guard.

import type { Decision } from "../core/decision.js";
import { ParleyError } from "../core/errors.js";
import { parse, stringify } from "../core/json.js";
import { FaultError, Refusal } from "../protocol/fault.js";
import type { Ending, Verdict } from "../protocol/runner.js";
import { limits, platform, rule } from "../protocol/runtime.js";
import type { Inside } from "./inside.js";

/** The input of the op `tool`. */
interface Described {
  arguments: object;
  idempotency_key?: string;
  call_id?: string;
  [field: string]: unknown;
}

/** What is kept of a generator that has run to its end. */
interface Streamed {
  items: unknown[];
  result: unknown;
}

export function isGeneratorFunction(run: unknown): boolean {
  return Object.prototype.toString.call(run).endsWith("GeneratorFunction]");
}

export class ToolCall {
  readonly #inside: Promise<Inside>;
  readonly #described: Described;
  #text: string | undefined;
  #hasStarted = false;

  constructor(inside: Promise<Inside>, described: Described) {
    this.#inside = inside;
    this.#described = described;
    // Nobody waits for it if the arguments are bad, or a generator is never read.
    inside.catch(() => {});
  }

  async check(): Promise<Decision> {
    const input = this.#input;
    return (await this.#inside).runner.check("tool_check", input);
  }

  /** Changes nothing, except that `tool_ask` files the request of a call that needs approval. */
  async foresee(op: "tool_check" | "tool_ask"): Promise<Verdict> {
    const input = this.#input;
    return (await this.#inside).runner.judge(op, input, platform?.disk());
  }

  /** Signs the person's answer, and says whether exactly this call was waiting for one. A bare Guard cannot sign. */
  async answer(approve: boolean, reason?: string): Promise<boolean> {
    const { runner, signs } = await this.#inside;
    if (!signs) return false;
    return runner.fallible("answer_call", `{"call":${this.#input},${stringify({ approve, reason }).slice(1)}`);
  }

  /** The result of `work`, or what was kept of it if the call's key has run. */
  async run<T>(work: () => T | Promise<T>, ending: Ending<T> = { keep: (result) => result }): Promise<T> {
    const input = this.#input;
    const start = () => {
      // The caller has been free to change them while the store answered.
      if (stringify(this.#described) !== input) {
        throw new Refusal("conflict", "the arguments changed while they were being judged");
      }
      this.#hasStarted = true;
      return work();
    };
    return (await (await this.#inside).runner.run("tool", input, start, this.#hasKey ? ending : undefined)).result;
  }

  /** The same for a generator. One that its reader leaves early has happened, and has no result to give again. */
  async *stream(open: () => AsyncGenerator | Generator): AsyncGenerator {
    const [begun, ended] = [deferred<undefined>(), deferred<Streamed | symbol>()];
    const running = this.run(() => {
      begun.resolve(undefined);
      return ended.promise;
    });
    const replayed = (await Promise.race([begun.promise, running])) as Streamed | undefined;
    if (!this.#hasStarted) {
      if (!Array.isArray(replayed?.items)) throw new ParleyError("conflict", "this has already run");
      yield* replayed.items;
      return replayed.result;
    }
    const recorded = running.catch(() => {});
    const transcript = new Transcript(this.#hasKey);
    try {
      const result = yield* transcript.follow(open());
      ended.resolve(transcript.endingIn(result));
      await running;
      return result;
    } catch (error) {
      ended.reject(error);
      throw error;
    } finally {
      ended.resolve(NOT_JSON);
      await recorded;
    }
  }

  /** What to tell a model of this exception, unless it is the function's own. */
  advice(error: unknown): string | undefined {
    if (error instanceof Refusal) return rule("advice", error.fault);
    if (this.#hasStarted || !(error instanceof ParleyError)) return undefined;
    return rule(
      "advice",
      error instanceof FaultError ? error.fault : { code: "invalid_params", message: error.message.toWellFormed() },
    );
  }

  get #input(): string {
    this.#text ??= stringify(this.#described);
    return this.#text;
  }

  get #hasKey(): boolean {
    return (this.#described.idempotency_key ?? this.#described.call_id) !== undefined;
  }
}

/** A result that is never kept. */
export const NOT_JSON = Symbol("not kept");

/** A copy of a generator's items, for as long as they could be kept. */
class Transcript {
  #items: unknown[] | undefined;
  #length = 0;

  constructor(isWanted: boolean) {
    this.#items = isWanted ? [] : undefined;
  }

  follow(source: AsyncGenerator | Generator): AsyncIterable<unknown> {
    const step = (method: "next" | "return" | "throw") => async (value?: unknown) => {
      const next = await source[method](value);
      if (!next.done) this.#note(next.value);
      return next;
    };
    return { [Symbol.asyncIterator]: () => ({ next: step("next"), return: step("return"), throw: step("throw") }) };
  }

  endingIn(result: unknown): Streamed | symbol {
    return this.#items ? { items: this.#items, result } : NOT_JSON;
  }

  #note(item: unknown): void {
    if (!this.#items) return;
    try {
      const text = stringify(item);
      this.#length += text.length;
      this.#items.push(parse(text));
    } catch {
      this.#length = Infinity;
    }
    if (this.#length > limits.max_frame_bytes) this.#items = undefined;
  }
}

function deferred<T>() {
  let settle!: { resolve(value: T): void; reject(error: unknown): void };
  const promise = new Promise<T>((resolve, reject) => {
    settle = { resolve, reject };
  });
  return { promise, ...settle };
}
