// Prints API Extractor's report on each entry point of the built package.

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";

/** @type {Record<string, {types?: string}>} */
const entries = JSON.parse(readFileSync("package.json", "utf8")).exports;
const folder = mkdtempSync(join(tmpdir(), "parley-"));

for (const [name, { types }] of Object.entries(entries)) {
  if (!types) continue;
  const compilerOptions = { module: "nodenext", target: "esnext", types: ["node"], skipLibCheck: true };
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: resolve("package.json"),
    configObject: {
      projectFolder: resolve("."),
      mainEntryPointFilePath: resolve(types),
      compiler: { overrideTsconfig: { compilerOptions, files: [resolve(types)] } },
      newlineKind: "lf",
      apiReport: {
        enabled: true,
        reportFileName: "entry",
        reportFolder: folder,
        reportTempFolder: join(folder, "draft"),
        includeForgottenExports: true,
      },
    },
  });
  Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => {
      message.handled = true;
    },
  });
  const lines = readFileSync(join(folder, "entry.api.md"), "utf8").split("\n");
  const declarations = lines.filter((line) => !/^\s*(\/\/|```|#|>\s|$)/.test(line));
  console.log(`// ${join("parley-protocol", name)}\n${declarations.join("\n")}\n`);
}
rmSync(folder, { recursive: true });
