// Times and keys, for a person.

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
export const time = formatter({ timeStyle: "short" });

/** @param {string} key */
export const shortKey = (key) => key.replace("ed25519:", "").slice(0, 8);
