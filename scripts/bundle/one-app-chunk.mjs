import { relative, resolve } from "node:path";

const APP = resolve("src/app.ts");
/** The layers that run only once the app is loaded. The others give help and the tool list without it. */
const INSIDE_APP = /^src[\\/](?!cli|mcp|kernel)/;

/**
 * esbuild makes a chunk for each set of entries that share code, and every `import()` is an entry, so the app would
 * start from over a hundred files. Here each of its lazy parts imports all of it first, which leaves one such set.
 */
export const oneAppChunk = {
  name: "one-app-chunk",
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ kind, path, importer, resolveDir }) => {
      if (kind !== "dynamic-import" || !INSIDE_APP.test(relative(".", importer))) return undefined;
      return { path: relative(".", resolve(resolveDir, path)), namespace: "after-app" };
    });
    bundler.onLoad({ filter: /./, namespace: "after-app" }, ({ path }) => ({
      contents: `import ${JSON.stringify(APP)}; export * from ${JSON.stringify(resolve(path))};`,
      resolveDir: ".",
    }));
  },
};
