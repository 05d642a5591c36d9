// Loading dependencies in ways that still work once a bundler has been over this package.

import module from "node:module";

/** No bundle can hold an addon, so this hides from bundlers, and looks beside the file that it has ended up in. */
export function requireHere(): NodeJS.Require {
  // A CommonJS bundle has no `import.meta`.
  return Reflect.apply(module.createRequire, module, [import.meta.url ?? __filename]);
}

/** esbuild cannot bundle `pg` without its optional `pg-cloudflare`, so package.json requires that. */
export async function importPg(): Promise<typeof import("pg").default> {
  if (lacksRequire()) globalThis.require = requireHere();
  return (await import("pg")).default;
}

/** In esbuild's ESM bundles, CommonJS such as `pg` can reach Node's own modules only through a global `require`. */
function lacksRequire(): boolean {
  try {
    require("node:events");
    return false;
  } catch (error) {
    return String(error).includes("Dynamic require");
  }
}
