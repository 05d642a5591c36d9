// This process's environment and files, as the rules ask about them. What cannot be learnt is undefined.

import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { resolve } from "node:path";

export const surroundings = {
  variable: (name: string) => process.env[name],
  userHome: () => unlessItFails(() => homedir() || userInfo().homedir),
  userName: () => unlessItFails(() => userInfo().username),
  find: (path: string) => unlessItFails(() => (existsSync(path) ? resolve(path) : undefined)),
  readPrivate: (path: string) => unlessItFails(() => (isPrivate(path) ? readFileSync(path, "utf8") : undefined)),
};

function isPrivate(path: string): boolean {
  const file = statSync(path);
  return file.isFile() && (process.platform === "win32" || (file.mode & 0o077) === 0);
}

function unlessItFails(ask: () => string | undefined): string | undefined {
  try {
    return ask();
  } catch {
    return undefined;
  }
}
