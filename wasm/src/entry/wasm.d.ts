// workerd compiles no WASM at run time. It imports a compiled module.
declare module "*.wasm" {
  const module: WebAssembly.Module;
  export default module;
}
