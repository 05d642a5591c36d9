// Builds the page's WebAssembly into the file given, by default the committed servers/page/rules.wasm.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { TARGET, wasmToolchain } from "../../wasm/toolchain.mjs";

const root = fileURLToPath(new URL("../..", import.meta.url));
const targetDir = resolve(root, process.env.CARGO_TARGET_DIR || "target");
const cargoHome = process.env.CARGO_HOME || join(homedir(), ".cargo");

const options = { cwd: root, env: wasmToolchain(root) };

// Panic messages name source files. Without this they would hold the builder's folders and registry.
const registries = join(cargoHome, "registry", "src");
const sysroot = execFileSync("rustc", ["--print", "sysroot"], { ...options, encoding: "utf8" }).trim();
const remaps = [
  ...readdirSync(registries).map((name) => `${join(registries, name)}=crates`),
  `${join(sysroot, "lib", "rustlib", "src", "rust")}=rust`,
].map((mapping) => `--remap-path-prefix=${mapping}`);
const settings = [
  "--profile=wasm",
  `--target=${TARGET}`,
  `--config=target.${TARGET}.rustflags=${JSON.stringify(remaps)}`,
];
const crate = ["--package=parley-protocol-wasm-console", "--target-dir", targetDir];
execFileSync("cargo", ["rustc", ...crate, ...settings, "--", "-Cstrip=symbols"], { ...options, stdio: "inherit" });

const built = readFileSync(join(targetDir, TARGET, "wasm", "parley_protocol_wasm_console.wasm"));
writeFileSync(process.argv[2] ?? join(root, "servers", "page", "rules.wasm"), built);
