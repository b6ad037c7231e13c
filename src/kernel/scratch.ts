import { randomBytes } from "node:crypto";
import { readdirSync, readlinkSync, rmSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { hostname, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { shortHash } from "./hash.ts";
import { isRunning } from "./liveness.ts";

const SWEEP_EVERY_MS = 60_000;

/** A process id means something only on its own host and, in a container, in its own namespace. */
const MACHINE = shortHash(`${hostname()} ${attempt(() => readlinkSync("/proc/self/ns/pid"))}`).slice(0, 8);
const MARKED = new RegExp(`[-.]${MACHINE}-(\\d+)-[0-9a-f]{12}(?:\\.part)?$`);

/** Ends the name of whatever is temporary. It says which program made it, so that another can clear up after a kill. */
export function ownerMark(): string {
  return `${MACHINE}-${process.pid}-${randomBytes(6).toString("hex")}`;
}

/** Where a file is written before it gets its name. */
export function draftOf(path: string): string {
  return `${path}.${ownerMark()}.part`;
}

/** A name in the system's temporary folder. Nothing is made. */
export function scratchPath(purpose: string): string {
  return join(tmpdir(), `almanac-${purpose}-${ownerMark()}`);
}

/** Makes a folder that only this user can enter. The caller removes it. */
export async function newScratchFolder(purpose: string): Promise<string> {
  const folder = scratchPath(purpose);
  await mkdir(folder, { mode: 0o700 });
  return folder;
}

/** As `newScratchFolder`, on the disk of what it will be renamed to. */
export async function newDraftFolder(parent: string, prefix: string): Promise<string> {
  removeAbandoned(parent);
  const folder = join(parent, `${prefix}-${ownerMark()}`);
  await mkdir(folder, { mode: 0o700 });
  return folder;
}

/** Whether the name has the mark of a program of this machine that has ended. */
export function isAbandoned(name: string): boolean {
  const pid = MARKED.exec(name)?.[1];
  return pid !== undefined && !isRunning(Number(pid));
}

/** Removes what programs of this machine marked as theirs and did not live to remove. It never fails. */
export function removeAbandoned(folder: string): void {
  for (const name of attempt(() => readdirSync(folder)) ?? []) {
    if (isAbandoned(name)) attempt(() => rmSync(join(folder, name), { recursive: true, force: true }));
  }
}

/**
 * Gives what a write calls first, to clear the temporary folder, the working state and the store's own folder.
 * Listing a crowded folder can take longer than a small write, so a program does it at most once a minute.
 */
export function sweeper(stateFolder: string | undefined): () => void {
  let due = 0;
  return () => {
    if (performance.now() < due) return;
    due = performance.now() + SWEEP_EVERY_MS;
    for (const folder of [tmpdir(), ...(stateFolder ? [stateFolder, dirname(stateFolder)] : [])])
      removeAbandoned(folder);
  };
}

/** `undefined` where a file operation fails. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
