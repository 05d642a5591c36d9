// Builds the npm package: Rust to WASM and its glue in wasm/generated, then TypeScript to wasm/dist.
// With PARLEY_PROFILE=dev the modules are not optimised, which takes seconds instead of minutes.

import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { writeLoaders } from "./loaders.mjs";
import { TARGET, wasmToolchain } from "./toolchain.mjs";

/** Each module's opt-level. Pages download the core's, and servers run the protocol's, whose JSON is twice as fast at "s". */
const MODULES = { core: "z", openapi: "s", policy: "z", protocol: "s" };

// SIMD makes the code 4% smaller, and every host that has String.isWellFormed has it.
const SIMD = `--config=target.${TARGET}.rustflags=["-Ctarget-feature=+simd128"]`;

const isQuick = process.env.PARLEY_PROFILE === "dev";
const root = fileURLToPath(new URL("..", import.meta.url));
const targetDir = resolve(root, process.env.CARGO_TARGET_DIR || "target");

function build() {
  const env = wasmToolchain(root);
  // Nothing goes to stdout, which belongs to `npm pack`.
  /** @type {(program: string, ...args: string[]) => void} */
  const run = (program, ...args) => void execFileSync(program, args, { cwd: root, env, stdio: ["ignore", 2, 2] });

  const cargoBuild = ["build", `--target=${TARGET}`, "--target-dir", targetDir];
  if (isQuick) {
    // All at once, and the console's too, so that the crates that they share are compiled once.
    run("cargo", ...cargoBuild, "--package=parley-protocol-wasm-*", "--profile=wasm-dev");
  } else {
    for (const [name, level] of Object.entries(MODULES)) {
      const settings = ["--profile=wasm", `--config=profile.wasm.opt-level="${level}"`, SIMD];
      run("cargo", ...cargoBuild, `--package=parley-protocol-wasm-${name}`, ...settings);
    }
  }

  const bindgen = ["--manifest-path", "wasm/bindgen/Cargo.toml", "--target-dir", join(targetDir, "wasm-bindgen")];
  for (const name of Object.keys(MODULES)) {
    const module = join(targetDir, TARGET, isQuick ? "wasm-dev" : "wasm", `parley_protocol_wasm_${name}.wasm`);
    run("cargo", "run", "--quiet", ...bindgen, "--", module, "wasm/generated", name);
    // These types describe the raw exports. Only workerd imports that file, and it gets a compiled module.
    rmSync(join(root, "wasm", "generated", `${name}_bg.wasm.d.ts`));
    writeLoaders(join(root, "wasm", "generated"), name);
  }

  rmSync(join(root, "wasm", "dist"), { recursive: true, force: true });
  run(process.execPath, "node_modules/typescript/bin/tsc", "--project", "wasm");
}

try {
  build();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
