import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { resolve } from "node:path";

/** Builds once for each test run, in a folder of that run's own. Every project calls this, from one process. */
export default function setup({ provide }) {
  const folder = resolve(".build", `${process.pid}-${Math.round(performance.timeOrigin)}`);
  provide("dist", folder);
  if (existsSync(folder)) return undefined;
  execFileSync(process.execPath, ["scripts/build.mjs", folder], { stdio: "inherit" });
  return () => rmSync(folder, { recursive: true, force: true });
}
