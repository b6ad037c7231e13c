import { expect, test, vi } from "vitest";
import { createLogger } from "../../src/kernel/log.ts";

test("the log writes control characters as escapes, and keeps the lines of a stack", () => {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  createLogger({ logLevel: "debug" })("debug", "a\u001b[2J\rb\n    at c");
  const written = write.mock.calls.map(([text]) => text);
  write.mockRestore();
  expect(written).toEqual(["almanac debug: a\\u001b[2J\\rb\n    at c\n"]);
});
