import { spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { eventually, shop } from "../mcp/support.ts";
import { startAlmanac } from "../support/cli.ts";

const SUITE = resolve("node_modules/@modelcontextprotocol/conformance/dist/index.js");

const APPLY = [
  "server-initialize",
  "ping",
  "tools-list",
  "resources-list",
  "prompts-list",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];

const DO_NOT_APPLY = {
  "They call a tool, prompt or resource of the suite's own example server by name": [
    "completion-complete",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-audio",
    "tools-call-embedded-resource",
    "tools-call-mixed-content",
    "tools-call-error",
    "tools-call-with-progress",
    "json-schema-2020-12",
    "resources-read-text",
    "resources-read-binary",
    "resources-templates-read",
    "prompts-get-simple",
    "prompts-get-with-args",
    "prompts-get-embedded-resource",
    "prompts-get-with-image",
  ],
  "Logging and sampling are deprecated, and not offered": [
    "logging-set-level",
    "tools-call-with-logging",
    "tools-call-sampling",
  ],
  "Elicitation, subscriptions and resumable streams are optional, and not offered": [
    "tools-call-elicitation",
    "elicitation-sep1034-defaults",
    "elicitation-sep1330-enums",
    "resources-subscribe",
    "resources-unsubscribe",
    "server-sse-polling",
  ],
};

/** Runs the official suite, which needs Node 24. Without that the test skips, except in CI. */
function suite({ skip }) {
  const node =
    process.env.ALMANAC_TEST_NODE24 ?? (Number.parseInt(process.versions.node, 10) >= 24 && process.execPath);
  if (!node && process.env.CI) throw new Error("Set ALMANAC_TEST_NODE24 to the binary of Node 24.");
  if (!node) skip("needs Node 24: name its binary in ALMANAC_TEST_NODE24");
  return (args, cwd) => spawnSync(node, [SUITE, ...args], { cwd, encoding: "utf8", timeout: 120_000 });
}

test("each server scenario of the official suite is either run, or said not to apply", (context) => {
  const { stdout } = suite(context)(["list", "--server"]);
  const scenarios = [...stdout.matchAll(/^ +- (\S+)/gm)].map(([, name]) => name);
  expect(scenarios.toSorted()).toEqual([...APPLY, ...Object.values(DO_NOT_APPLY).flat()].toSorted());
});

test("almanac serve passes the scenarios that apply", async (context) => {
  const run = suite(context);
  const { args, folder } = await shop();
  const { output } = startAlmanac(["serve", ...args, "--port", "0"]);
  const [url] = await eventually(() => /http:\/\/\S+/.exec(output.stdout));
  for (const scenario of APPLY) {
    const { status, stdout } = run(["server", "--url", `${url}/mcp`, "--scenario", scenario], folder);
    expect(`${scenario}: ${stdout}`).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
    expect(status).toBe(0);
  }
});
