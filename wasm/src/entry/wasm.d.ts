// workerd compiles no WASM at run time. It imports a compiled module.
declare module "*.wasm" {
  const module: WebAssembly.Module;
  export default module;
}

// Node reads a module from its file. A bundler would leave that behind, so `imports` in package.json gives it a copy.
declare module "#wasm/*" {
  export default function bytes(): Uint8Array<ArrayBuffer>;
}
