// How far the protocol's `estimate` is from a tokenizer.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { program } from "./bridge.js";

export function estimate(text: string): number {
  const input = `estimate ${JSON.stringify(text)}\n`;
  return JSON.parse(execFileSync(program, ["call"], { input, encoding: "utf8" })).ok;
}

const digest = (encoding: "hex" | "base64url") =>
  ["a", "b", "c", "d"].map((seed) => createHash("sha256").update(seed).digest(encoding)).join("\n");

/** Kinds of text that the example services never send. */
export const samples: Record<string, string> = {
  "English prose":
    "The parcel left our warehouse on Tuesday and should reach you by Friday. If nobody is at home, the driver will leave it with a neighbour.",
  "Russian prose":
    "Посылка покинула наш склад во вторник и должна прийти к пятнице. Если дома никого не будет, курьер оставит её у соседей.",
  "Japanese prose":
    "お荷物は火曜日に倉庫から発送され、金曜日までに届く予定です。ご不在の場合は、配達員がご近所の方にお預けします。",
  "Hashes in hex": digest("hex"),
  "Hashes in base64": digest("base64url"),
};
