import { cp, lstat, mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { AlmanacError, throwIfCancelled } from "../kernel/errors.ts";
import { newDraftFolder, removeAbandoned } from "../kernel/scratch.ts";
import type { FolderEdit, PlannedCopy } from "./copy-plan.ts";

type Move = readonly [from: string, to: string];

/** Builds every folder beside its place, then swaps them all in. After a failure, each is as it was. */
export async function writeCopies(target: string, copies: readonly PlannedCopy[], signal: AbortSignal): Promise<void> {
  if (!copies.some(({ edit }) => edit)) return removeAbandoned(target);
  await mkdir(target, { recursive: true });
  // Hidden, so that no client takes a draft for a skill.
  const stage = await newDraftFolder(target, ".almanac");
  // Not in the stage, which is cleared after a kill: until the swap is over, this has the only copy of a user's edits.
  const former = join(target, `.almanac-former-${Date.now()}`);
  const clear = (): Promise<unknown> =>
    Promise.all([stage, former].map((folder) => rm(folder, { recursive: true, force: true })));
  const done: Move[] = [];
  try {
    const moves: Move[] = [];
    for (const { name, path, edit } of copies) {
      if (!edit) continue;
      const draft = join(stage, `${name}.new`);
      await buildDraft(draft, path, edit);
      if (await lstat(path).catch(() => undefined)) moves.push([path, join(former, `${name}.old`)]);
      moves.push([draft, path]);
    }
    throwIfCancelled(signal);
    for (const move of moves) {
      await mkdir(dirname(move[1]), { recursive: true });
      await rename(...move);
      done.push(move);
    }
  } catch (error) {
    await takeBack(done, former);
    await clear();
    throw error;
  }
  await clear();
}

async function buildDraft(draft: string, current: string, { inherits, remove, write }: FolderEdit): Promise<void> {
  if (inherits) await cp(current, draft, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
  // Links in the way go first, so that no later path leads through one.
  for (const path of [...remove, ...write.map((file) => file.path)]) {
    await rm(join(draft, path), { recursive: true, force: true });
  }
  for (const { path, content, executable } of write) {
    await mkdir(dirname(join(draft, path)), { recursive: true });
    await writeFile(join(draft, path), content, { flag: "wx", mode: executable ? 0o777 : 0o666 });
  }
}

async function takeBack(done: readonly Move[], former: string): Promise<void> {
  try {
    for (const [from, to] of done.toReversed()) await rename(to, from);
  } catch (error) {
    throw new AlmanacError(
      "IO_ERROR",
      `Copying the skills failed, and so did putting the earlier ones back. They are the folders named *.old in ${former}.`,
      {},
      error,
    );
  }
}
