import { expect, test } from "vitest";
import { eventually, shop } from "../mcp/support.ts";
import { binary, startNode } from "../support/cli.ts";

/** Node has no pseudo-terminal, so the pipes are passed off as one. */
const AS_TERMINAL = "data:text/javascript,process.stdin.isTTY=process.stdout.isTTY=true";

test("at a terminal Ctrl-C drops the line, then the proposal, then leaves, and a long talk prints no warning", async () => {
  const { args } = await shop();
  const { child, output, done } = startNode(["--import", AS_TERMINAL, binary, "chat", ...args], {
    env: { TERM: "xterm", ALMANAC_EMBEDDING_MODEL: "none" },
  });
  const type = async (keys, expected) => {
    const from = output.stdout.length;
    child.stdin.write(keys);
    await eventually(() => expected.test(output.stdout.slice(from)));
  };
  await type("", /> /);
  for (let turn = 0; turn < 6; turn++) await type("half a line\x03what is total_spend?\r", /Lifetime[^]*> /);
  await type("make a dataset of total_spend\r", /Build it\?/);
  await type("\x03", /> /);
  await type("what is total_spend?\r", /Lifetime[^]*> /);
  await type("\x03", /--thread/);
  child.stdin.end();
  expect(await done).toMatchObject({ code: 0, stderr: "" });
});
