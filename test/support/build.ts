import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { resolve } from "node:path";

/** Builds once for each test run, in a folder of that run's own, for the tests that start the binary. */
export default function setup({ provide }) {
  const folder = resolve(".build", `${process.pid}-${Date.now()}`);
  execFileSync(process.execPath, ["scripts/build.mjs", folder], { stdio: "inherit" });
  provide("dist", folder);
  return () => rmSync(folder, { recursive: true, force: true });
}
