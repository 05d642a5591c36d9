// Times, lists and keys, for a person.

/** @type {[string, number][]} */
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/**
 * A length of time in its largest unit, rounded down.
 * @param {number} seconds
 */
export function span(seconds) {
  const [unit, length] = UNITS.find(([, length]) => seconds >= 2 * length || seconds === length) ?? ["second", 1];
  return count(Math.floor(seconds / length), unit);
}

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @type {(options: Intl.DateTimeFormatOptions) => (seconds: number) => string} */
function formatter(options) {
  const format = new Intl.DateTimeFormat(undefined, options);
  // A signed time may lie beyond the range of Date.
  return (seconds) => (Math.abs(seconds) < 8e12 ? format.format(seconds * 1000) : String(seconds));
}

export const day = formatter({ month: "short", day: "numeric" });
export const date = formatter({ dateStyle: "medium" });
export const moment = formatter({ dateStyle: "medium", timeStyle: "short" });
export const time = formatter({ timeStyle: "short" });

/**
 * The local midnight that starts the day `ago` days before `now`.
 * @type {(now: number, ago: number) => number}
 */
export function midnight(now, ago) {
  const then = new Date(now * 1000);
  return new Date(then.getFullYear(), then.getMonth(), then.getDate() - ago).getTime() / 1000;
}

/** @type {(items: string[], type?: Intl.ListFormatType) => string} */
export const list = (items, type = "conjunction") => new Intl.ListFormat("en-GB", { type }).format(items);

/** @param {string} key */
export const shortKey = (key) => key.replace("ed25519:", "").slice(0, 8);
