// Looking paths up for a guard.

import { existsSync, readlinkSync, statSync } from "node:fs";
import { opendir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Disk, Lookups } from "../protocol/runtime.js";

/** The most links that Linux follows in one path. */
const MAX_LINKS = 40;

export function disk(): Disk {
  return { folders: [process.cwd()], home: homedir() };
}

export async function lookUp(asked: Lookups): Promise<object> {
  const resolved = asked.resolve.map(resolve).map((real) => [real, existsSync(real)]);
  const folders = [...new Set(asked.list.map(resolve))].filter(
    (real) => existsSync(real) && statSync(real).isDirectory(),
  );
  const contents: string[] = [];
  let incomplete = false;
  for (let folder = folders.pop(); folder && contents.length < asked.most; folder = folders.pop()) {
    try {
      for await (const entry of await opendir(folder)) {
        const path = join(folder, entry.name);
        contents.push(path, ...(entry.isSymbolicLink() ? [resolve(path)] : []));
        if (entry.isDirectory()) folders.push(path);
        if (contents.length >= asked.most) break;
      }
    } catch {
      incomplete = true;
    }
  }
  return { asked, resolved, contents, incomplete: incomplete || contents.length >= asked.most };
}

/** Unlike `realpath`, it follows a link to a file that does not exist yet, as a write would. */
function resolve(path: string): string {
  const names = path.split("/").reverse();
  let [real, links] = ["/", 0];
  for (let name = names.pop(); name !== undefined; name = names.pop()) {
    const next = join(real, name);
    const target = links < MAX_LINKS ? linkAt(next) : undefined;
    if (target === undefined) {
      real = next;
    } else {
      links++;
      names.push(...target.split("/").reverse());
      if (target.startsWith("/")) real = "/";
    }
  }
  return real;
}

function linkAt(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}
