import { execFileSync } from "node:child_process";

/** The path of the browser that tests and benchmarks drive, or "" without one. */
export function findChromium() {
  const script = "command -v chromium || command -v chromium-browser || command -v google-chrome || true";
  return process.env.ALMANAC_TEST_CHROMIUM ?? execFileSync("sh", ["-c", script], { encoding: "utf8" }).trim();
}
