import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "vite";

/** Builds the web app, with a compressed copy of its text for the server to send. Gives the files that went into it. */
export async function buildWebApp(folder) {
  // Under a test runner, Vite would take React's development build.
  process.env.NODE_ENV = "production";
  const { output } = await build({ root: "web", logLevel: "warn", build: { outDir: resolve(folder) } });
  for (const { fileName, code, source } of output.filter((file) => /\.(js|css)$/.test(file.fileName))) {
    writeFileSync(resolve(folder, `${fileName}.gz`), gzipSync(code ?? source));
  }
  return output.flatMap(({ moduleIds = [], originalFileNames = [] }) => [
    ...moduleIds.filter((id) => !id.startsWith("\0")),
    ...originalFileNames.map((name) => resolve("web", name)),
  ]);
}
