// JavaScript values to JSON text and back. JSON.stringify turns NaN into null and a Map into {}, and a decision must
// never rest on such a guess.

import { ParleyError } from "./errors.js";
import { runtime } from "./runtime.js";

/** A value that was read from JSON. Only an integer that a number would round is a BigInt. */
export type Json = null | boolean | number | bigint | string | Json[] | { [key: string]: Json };

interface Options {
  /** What error messages call the value. */
  name?: string;
  /** Refuses a property that is `undefined`, which is otherwise left out. */
  refuseUndefined?: boolean;
}

/** The JSON of `value`, exactly, or an error that names the part at fault. */
export function stringify(value: unknown, { name = "", refuseUndefined = false }: Options = {}): string {
  const path: (string | number)[] = [];
  const [maxDepth, maxBytes] = [runtime.maxDepth(), runtime.maxBytes()];

  function refuse(fault: string, where = path): never {
    const steps = where.map((step) => (typeof step === "number" ? `[${step}]` : `.${step.slice(0, 100)}`));
    const place = (name + steps.join("")).replace(/^\./, "");
    throw new ParleyError("bad_request", place ? `${place}: ${fault}` : fault);
  }

  function write(given: unknown): string {
    const item = hasToJson(given) && !isInvalidDate(given) ? given.toJSON() : given;
    switch (typeof item) {
      case "string":
        return item.length > maxBytes ? refuseLength() : quote(item);
      case "boolean":
        return String(item);
      case "number":
        if (!Number.isFinite(item)) refuse(`${item} is not a JSON number`);
        if (Math.abs(item) > Number.MAX_SAFE_INTEGER) refuse(`${item} is not a safe integer; use a BigInt or a string`);
        return String(item);
      case "bigint":
        return fits64Bits(item) ? String(item) : refuse("the BigInt does not fit 64 bits");
      case "object":
        return item === null ? "null" : writeContainer(item);
      default:
        return refuse(`${item === undefined ? "undefined" : `a ${typeof item}`} is not JSON`);
    }
  }

  function writeContainer(item: object): string {
    if (path.length >= maxDepth) refuse(`arrays and objects nest more than ${maxDepth} deep, or form a cycle`, []);
    let text = "";
    const add = (step: string | number, label: string, child: unknown): void => {
      path.push(step);
      text += (text && ",") + label + write(child);
      path.pop();
      if (text.length > maxBytes) refuseLength();
    };
    if (Array.isArray(item)) {
      for (let index = 0; index < item.length; index++) add(index, "", item[index]);
      return `[${text}]`;
    }
    const kind = Object.prototype.toString.call(item);
    if (kind !== "[object Object]") refuse(`this ${kind.slice("[object ".length, -1)} is not JSON`);
    for (const key of Object.keys(item)) {
      const child: unknown = item[key as keyof object];
      if (child !== undefined || refuseUndefined) add(key, `${quote(key)}:`, child);
    }
    return `{${text}}`;
  }

  function refuseLength(): never {
    return refuse(`the JSON is longer than ${maxBytes} bytes`, []);
  }

  return write(value);
}

/** Most strings need no escape, and a call of JSON.stringify costs more than looking. */
function quote(text: string): string {
  return /[^ !#-[\]-~]/.test(text) ? JSON.stringify(text) : `"${text}"`;
}

function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof value === "object" && value !== null && "toJSON" in value && typeof value.toJSON === "function";
}

function isInvalidDate(value: object): boolean {
  return value instanceof Date && Number.isNaN(value.getTime());
}

function fits64Bits(integer: bigint): boolean {
  return integer >= -(2n ** 63n) && integer < 2n ** 64n;
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Reads JSON that the core wrote. JSON.parse alone would round a 64-bit id, which then names another object. */
export function parse<T>(text: string): T {
  if (!/(?:^|[:,[])-?\d{16}/.test(text)) return JSON.parse(text);
  // No string from the core starts with a lone surrogate, so one can mark the integers.
  const isLong = (token: string) => /^-?\d{16,20}$/.test(token) && !Number.isSafeInteger(Number(token));
  const mark = (token: string) => (isLong(token) && fits64Bits(BigInt(token)) ? `"\\udc00${token}"` : token);
  return JSON.parse(text.replace(STRING_OR_NUMBER, mark), (_, value) =>
    typeof value === "string" && value.startsWith("\udc00") ? BigInt(value.slice(1)) : value,
  );
}

/** The value in an answer of `call`. An error is thrown. */
export function unwrap<T>(answer: string): T {
  const parsed: { ok: T } | { error: { code: string; message: string } } = parse(answer);
  if ("error" in parsed) throw new ParleyError(parsed.error.code, parsed.error.message);
  return parsed.ok;
}
