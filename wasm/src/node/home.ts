// The user's home, which the `parley` program sets up. The principal's key is never read here.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, ParleyError } from "../core/errors.js";
import { SecretKey } from "../core/key.js";
import type { PublicKey } from "../core/types.js";
import { native, rethrowing, rule } from "../protocol/runtime.js";
import { surroundings } from "./surroundings.js";

/** `PARLEY_HOME`, or `~/.parley`. */
export function homeFolder(): string {
  return rethrowing(() => native.home_folder(surroundings));
}

export function homeStore(): string {
  checkVersion();
  return join(homeFolder(), "parley.db");
}

/** The key of the agent that `parley agent new` made with this name, or else of the first, if `parley init` has made it. */
export function homeKey(agent: string = process.env.PARLEY_AGENT ?? ""): SecretKey | undefined {
  const { file, if_missing } = rule<{ file: string; if_missing: string | null }>("agent_file", agent);
  const key = read(file, SecretKey.fromSeed);
  if (!key && if_missing) throw new ParleyError("bad_request", `${homeFolder()}: ${if_missing}`);
  return key;
}

/** The principals of `PARLEY_TRUST`, else the home's own, else nobody. */
export function homeTrust(): PublicKey[] {
  return listedTrust() ?? read("principal.pub", (key) => [key]) ?? [];
}

export function listedTrust(): PublicKey[] | undefined {
  const listed = process.env.PARLEY_TRUST?.trim();
  return listed ? listed.split(",").flatMap((key) => key.trim() || []) : undefined;
}

function checkVersion(): void {
  const version = readFile("parley.version", (text) => text.slice(0, 20)) || "1";
  if (version === "1") return;
  const problem = `the home has version ${version}, and this release of Parley knows only 1; upgrade Parley`;
  throw new ParleyError("bad_request", `${homeFolder()}: ${problem}`);
}

function read<T>(name: string, parse: (text: string) => T): T | undefined {
  checkVersion();
  return readFile(name, parse);
}

function readFile<T>(name: string, parse: (text: string) => T): T | undefined {
  const file = join(homeFolder(), name);
  try {
    return parse(readFileSync(file, "utf8").trim());
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw new ParleyError("bad_request", `${file}: ${messageOf(error)}`);
  }
}
