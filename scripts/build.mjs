// Usage: node scripts/build.mjs [folder]
import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";
import { evaluate } from "./bundle/evaluate.mjs";
import { noticesOf } from "./bundle/notices.mjs";
import { oneAppChunk } from "./bundle/one-app-chunk.mjs";
import { runtimeLockOf } from "./bundle/runtime-lock.mjs";
import { buildWebApp } from "./bundle/web-app.mjs";

const outdir = process.argv[2] ?? "dist";
const { peerDependencies, optionalDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

/** Everything else is bundled, because Node loads a few large files much faster than hundreds of small ones. */
const external = [
  "@duckdb/node-bindings",
  "@polyglot-sql/sdk",
  "libpg-query",
  ...Object.keys({ ...peerDependencies, ...optionalDependencies }),
];

/** Lets help and the MCP tool list come without loading an operation. */
const inlineDescriptions = {
  name: "inline-descriptions",
  setup(bundler) {
    bundler.onLoad({ filter: /src[\\/](cli|mcp)[\\/]descriptions\.ts$/ }, async ({ path }) => {
      const { descriptions } = await evaluate(path);
      return { contents: `export const descriptions = JSON.parse(${JSON.stringify(JSON.stringify(descriptions))});` };
    });
  },
};

/** `import { z }` keeps all of zod's translations, which are half of its size. Messages are in English. */
const englishZod = {
  name: "english-zod",
  setup(bundler) {
    bundler.onLoad({ filter: /node_modules[\\/]zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: `export { default as en } from "./en.js";`,
    }));
  },
};

/** The MCP server's SDK brings Ajv, 300 kB to parse at each start, only to check answers to forms. We send none. */
const withoutAjv = {
  name: "without-ajv",
  setup(bundler) {
    bundler.onLoad({ filter: /@modelcontextprotocol[\\/]server[\\/]dist[\\/]shimsNode\.mjs$/ }, () => ({
      contents: `export { default as process } from "node:process";
        export class DefaultJsonSchemaValidator {
          getValidator() { throw new Error("the MCP server was built without a JSON Schema validator"); }
        }`,
    }));
  },
};

rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: {
    index: "src/index.ts",
    cli: "src/cli/main.ts",
    "embedding/worker": "src/models/embedding-worker.ts",
    "teradata/worker": "src/core/engines/teradata/driver/worker.ts",
  },
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  external,
  // Its main file is UMD, whose `require` calls a bundler cannot follow.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  plugins: [oneAppChunk, inlineDescriptions, englishZod, withoutAjv],
  // Bundled CommonJS packages call `require` for Node's own modules.
  banner: {
    js: `import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);`,
  },
  chunkNames: "chunks/[name]-[hash]",
  metafile: true,
  logLevel: "warning",
});
// The one runtime that the worker needs is a tenth of its package, so it is copied and the package is not installed.
for (const file of ["ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm"]) {
  copyFileSync(createRequire(import.meta.url).resolve(`onnxruntime-web/${file}`), join(outdir, "embedding", file));
}
chmodSync(join(outdir, "cli.js"), 0o755);
const bundled = Object.values(metafile.outputs).flatMap(({ inputs }) =>
  Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0),
);
const inWebApp = await buildWebApp(join(outdir, "web"));
writeFileSync(join(outdir, "THIRD-PARTY-NOTICES.txt"), noticesOf([...bundled, ...inWebApp]));
const lock = runtimeLockOf(JSON.parse(readFileSync("package-lock.json", "utf8")));
writeFileSync(join(outdir, "runtime-lock.json"), JSON.stringify(lock));
