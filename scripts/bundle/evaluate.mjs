import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

/** What is loaded lazily is heavy, and is not needed to describe an operation. */
const skipLazyImports = {
  name: "skip-lazy-imports",
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ kind }) => (kind === "dynamic-import" ? { external: true } : undefined));
  },
};

/** Imports a TypeScript module, which Node 20 cannot do by itself. */
export async function evaluate(source) {
  // Inside the package, so that its dependencies and its own name resolve.
  mkdirSync(".build", { recursive: true });
  const folder = mkdtempSync(resolve(".build", "evaluate-"));
  const outfile = join(folder, "module.mjs");
  try {
    await build({
      entryPoints: [source],
      outfile,
      bundle: true,
      format: "esm",
      platform: "node",
      packages: "external",
      plugins: [skipLazyImports],
      logLevel: "warning",
    });
    return await import(pathToFileURL(outfile).href);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
