import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { assert, describe, expect, onTestFinished, test } from "vitest";
import { groundOn, STATE } from "./ground.ts";
import { casesOf } from "./writes.ts";

const ROOMY = "size=64m";
const NAMES_THE_CAUSE = /^IO_ERROR: .*(no space left|file too large)/is;
const succeeds = (command, ...words) => spawnSync(command, words).status === 0;

/** A small disk of the test's own on `folder`, where it may mount one. `leave` sets how much of it is free. */
function mountDisk(folder, more = "") {
  if (!succeeds("mount", "-t", "tmpfs", "-o", ROOMY + more, "almanac-test", folder)) return undefined;
  onTestFinished(() => void execFileSync("umount", ["--lazy", folder]));
  const resize = (size) => execFileSync("mount", ["-o", `remount,${size}`, folder]);
  return {
    leave(kilobytes) {
      const { blocks, bfree, bsize } = statfsSync(folder);
      // A size of 0 would mean no limit.
      resize(`size=${Math.max(1, (blocks - bfree) * bsize + kilobytes * 1024)}`);
    },
    free: () => resize(ROOMY),
  };
}

/** Stands in for a disk elsewhere: no file of the program's can grow past the size. */
function limitFiles(ground) {
  const limit = (size) => execFileSync("prlimit", ["--pid", String(ground.pid), `--fsize=${size}:`]);
  if (!succeeds("prlimit", "--version")) return undefined;
  return { leave: (kilobytes) => limit(kilobytes * 1024), free: () => limit("unlimited") };
}

/** Makes the call with each amount of space left, and gives how many times it failed. */
async function squeeze(ground, disk, one, amounts) {
  await ground.undisturbed(one);
  let failures = 0;
  for (const kilobytes of amounts) {
    const input = await ground.prepare(one);
    disk.leave(kilobytes);
    const { error } = await ground.attempt(one.name, input);
    disk.free();
    if (error) assert.match(error, NAMES_THE_CAUSE);
    const reached = await ground.expectRecovery(one, input, { acknowledged: !error });
    if (error) assert.notEqual(reached, "after", error);
    if (error) failures += 1;
  }
  return failures;
}

const titled = (cases) => cases.map((one) => [one.title, one]);
const first = (...names) => names.map((name) => casesOf(name)[0]);

describe("on DuckDB", () => {
  const ground = groundOn("duckdb");
  function diskOn(folder, { skip }) {
    const disk = mountDisk(ground.path(folder)) ?? limitFiles(ground);
    skip(!disk, "needs the right to mount a tmpfs, or prlimit");
    return disk;
  }

  test.for(titled(first("source.load", "process.backfill", "entity.erase", "migrate")))(
    "the store's disk fills during %s",
    async ([, one], context) => {
      const disk = diskOn("store", context);
      // No room for the log, room for part of it, and room for the log but not for the checkpoint.
      expect(await squeeze(ground, disk, one, [0, 16, 400])).toBeGreaterThan(0);
    },
  );

  test.for([
    ["a training set", casesOf("dataset.join")[0], [0, 40]],
    ["a training set's spine and receipt", casesOf("dataset.join")[2], [4, 8, 12, 16, 20]],
    ["an export", casesOf("docs.export")[0], [0]],
    ["a backup", casesOf("backup")[0], [8, 300, 1100, 2000]],
    ["a new store", casesOf("init")[0], [0, 8, 12]],
  ])("the disk fills under %s", async ([, one, amounts], context) => {
    expect(await squeeze(ground, diskOn("work/out", context), one, amounts)).toBeGreaterThan(0);
  });

  test.for(titled(first("process.backfill", "ingestion.run")))(
    "%s goes on when the working state's disk is full",
    async ([, one], { skip }) => {
      const disk = mountDisk(ground.path(STATE));
      skip(!disk, "needs the right to mount a tmpfs");
      // With one block, a job's first record fits and its last does not.
      expect(await squeeze(ground, disk, one, [0, 4])).toBe(0);
    },
  );
});

describe("on PostgreSQL", () => {
  const ground = groundOn("postgres");

  test("the database's disk fills during loads and runs", async ({ skip }) => {
    const folder = mkdtempSync(join(tmpdir(), "almanac-disk-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const disk = mountDisk(folder, `,mode=700,uid=${ground.server.uid}`);
    skip(!disk, "needs the right to mount a tmpfs");
    await ground.admin(`create tablespace small owner shop location '${folder}'`);
    ground.tablespace = "small";
    for (const one of first("source.load", "process.backfill", "migrate"))
      expect(await squeeze(ground, disk, one, [0, 200])).toBeGreaterThan(0);
  });
});
