// The project's Rust, as WebAssembly. The page knows no rule of its own.

/** @typedef {{memory: WebAssembly.Memory, reserve: (bytes: number) => number, run: () => number, size: () => number}} Rules */

/** @type {Rules} */
let rules;

/** @param {BufferSource} module */
export async function loadRules(module) {
  rules = /** @type {Rules} */ ((await WebAssembly.instantiate(module)).instance.exports);
}

/**
 * Runs `op` on JSON text, and gives `{"ok": …}` or `{"error": …}`.
 * @type {(op: string, json: string) => string}
 */
export function call(op, json) {
  const line = new TextEncoder().encode(`${op} ${json}`);
  // Either call may grow the memory, so each view of it is made afterwards.
  const input = rules.reserve(line.length);
  new Uint8Array(rules.memory.buffer).set(line, input);
  const output = rules.run();
  return new TextDecoder().decode(new Uint8Array(rules.memory.buffer, output, rules.size()));
}

/** @type {(op: string, input: unknown) => any} */
export function ask(op, input) {
  const { ok, error } = JSON.parse(call(op, JSON.stringify(typeof input === "string" ? input.toWellFormed() : input)));
  if (error) throw new Error(error.message);
  return ok;
}

/** @type {(text: string) => string} */
export const legible = (text) => ask("legible", text);

/**
 * Our own words, with the thousands of their amounts separated.
 * @type {(words: string) => string}
 */
export const amounts = (words) => ask("amounts", words);

/** @typedef {{amount: number, currency: string}} Money */

/** @type {(amount: number, currency: string) => string} */
export const money = (amount, currency) => ask("money", { amount, currency });
