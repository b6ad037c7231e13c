import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { describe, expect, test } from "vitest";
import { renderResult } from "../../src/cli/output/blocks.ts";
import { renderTable } from "../../src/cli/output/table.ts";
import { widthOf } from "../../src/cli/output/width.ts";
import { binary, startAlmanac } from "../support/cli.ts";
import { needs, shop, workplace } from "./support.ts";

const screen = (width) => ({ width, paint: (_style, text) => text });

describe("tables", () => {
  test("numbers are right-aligned, wide characters take two columns, and NULL is neither empty nor text", () => {
    const rows = [
      ["東京", 1, "10.50"],
      ["", 1000, null],
      [null, undefined, "2.00"],
      ["NULL", -1, "0.00"],
    ];
    expect(renderTable(["city", "n", "price"], rows, screen(undefined)).split("\n")).toEqual([
      "city       n  price",
      "──────  ────  ─────",
      "東京       1  10.50",
      "        1000   NULL",
      "NULL           2.00",
      '"NULL"    -1   0.00',
    ]);
  });

  test.each([30, 45, 80])("at width %i, text is cut visibly and no column, number or time is lost", (width) => {
    const row = ["k1", "語😀x".repeat(40), "123456789012345678901234", "2011-01-01T00:00:00.123456Z", "end"];
    const table = renderTable(["key", "note", "big", "at", "last"], [row], screen(width));
    expect(Math.max(...table.split("\n").map(widthOf))).toBeLessThanOrEqual(width);
    for (const shown of ["…", ...row.slice(2)]) expect(table).toContain(shown);
    expect(table.isWellFormed()).toBe(true);
    expect(renderTable(["note"], [[row[1]]], screen(undefined))).toContain(row[1]);
  });
});

test("on a terminal, prose breaks between words, and a command stays on one line", () => {
  const command = "For all: almanac run list --limit 5";
  const blocks = [{ kind: "text", text: `one two three four\n${command}` }];
  expect(renderResult(blocks, screen(10))).toBe(`one two\nthree four\n${command}\n`);
});

test("control characters in data, names, descriptions and errors never come out raw", async () => {
  const { run, json } = await shop();
  const hostile = "a\x1b[2J\x07\r\u009b\u202ez";
  const query = ["sql", "query", `select '${hostile}' as "${hostile}"`];
  const commands = [
    ["docs", "set", "spend", hostile],
    ["process", "show", "spend"],
    ["process", "list"],
    query,
    [...query, "--json"],
    ["sql", "query", `select '${hostile}'::int`],
    [hostile],
  ];
  const outputs = [];
  for (const args of commands) outputs.push(await run(args).then(({ stdout, stderr }) => stdout + stderr));
  for (const output of outputs) expect(output.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  for (const output of outputs.slice(1)) expect(output).toContain(String.raw`a\u001b[2J\u0007\r\u009b\u202ez`);
  expect((await json(query)).rows).toEqual([{ [hostile]: hostile }]);
});

test("large output arrives whole, and a reader that leaves early is no error", async () => {
  const { cwd, ok, json } = workplace();
  const query = ["sql", "query", "select range as n, md5(range::text) as hash from range(100000)", "--create"];
  expect((await json(query)).rows).toHaveLength(100_000);
  expect(await ok(query)).toMatch(/\n99999 {2}\w{32}\n\n100,000 rows\n$/);
  const { child, done } = startAlmanac(query, { cwd });
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect(await done).toMatchObject({ code: 0, stderr: "" });
});

describe("on a terminal", () => {
  const IN_TERMINAL = `
import fcntl, os, pty, struct, sys, termios
pid, terminal = pty.fork()
if pid == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 60, 0, 0))
    os.execv(sys.argv[1], sys.argv[1:])
try:
    while data := os.read(terminal, 65536):
        sys.stdout.buffer.write(data)
except OSError:
    pass
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
`;
  const inTerminal = (args, cwd, env = {}) =>
    execFileSync("python3", ["-c", IN_TERMINAL, process.execPath, binary, ...args], {
      cwd,
      env: { ...process.env, TERM: "xterm", NO_COLOR: "", ...env },
      encoding: "utf8",
    });

  test("a progress bar shows and is cleared, and tables fit, in colour unless NO_COLOR is set", async (context) => {
    needs("python3", context);
    const { cwd } = await shop();
    const output = inTerminal(["process", "backfill", "--from", "2011-01-02", "--to", "2011-01-09"], cwd);
    const [progress, result] = output.split("\r\x1b[K");
    expect(stripVTControlCharacters(progress)).toMatch(/[█░]{15} \d\/8/);
    expect(result).toContain("\x1b[1mprocess\x1b[22m");
    const lines = stripVTControlCharacters(output).split(/[\r\n]+/);
    expect(lines.filter((line) => line.length > 60 && !line.includes("runs computed"))).toEqual([]);

    const plain = inTerminal(["sql", "query", "select repeat('x', 500) as long"], cwd, { NO_COLOR: "1" });
    expect(plain).toContain(`\n${"x".repeat(59)}…\r\n`);
    expect(plain).not.toContain("\x1b");
  });
});
