import { mkdir, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { AlmanacError, throwIfCancelled } from "../../../kernel/errors.ts";
import { type CallContext, call } from "../../../kernel/operation.ts";
import { isInside } from "../../../kernel/paths.ts";
import { newDraftFolder } from "../../../kernel/scratch.ts";
import { isServerUrl } from "../../../kernel/settings-table.ts";
import { storeBackup } from "../../migration/operations.ts";
import { addBelongings } from "./belongings.ts";
import { Draft } from "./draft.ts";
import type { Packaged, PackageInput } from "./operation.ts";
import { addManifest, checkPlace, putInPlace } from "./place.ts";
import { addProgram } from "./program.ts";
import { scanForSecrets } from "./scan.ts";
import { STORE_FILE, splitSettings } from "./settings.ts";
import { addTarget, targets } from "./targets.ts";

type Context = Pick<CallContext, "settings" | "paths" | "invoke" | "signal">;

/** Writes the package whole or not at all. Hand it other `settings` to package for another store than this one. */
export async function writePackage(input: PackageInput, context: Context): Promise<Packaged> {
  const out = context.paths.resolve(input.out ?? targets[input.target].out);
  if (input.includeStore && isServerUrl(context.settings.store)) {
    throw new AlmanacError(
      "INVALID_INPUT",
      "includeStore is for a DuckDB file, and this store is on a server, which the agent connects to. To ship a copy, run almanac backup, and package with that file as the store.",
    );
  }
  if (isInside(out, context.paths.cwd)) {
    throw new AlmanacError("INVALID_INPUT", `${out} holds the working folder. Name a folder of its own as "out".`);
  }
  await checkPlace(out);
  await mkdir(dirname(out), { recursive: true });
  const scratch = await newDraftFolder(dirname(out), `.${basename(out)}`);
  try {
    const draft = new Draft(join(scratch, "package"));
    const made = await fill(draft, input, context, scratch);
    throwIfCancelled(context.signal);
    await putInPlace(draft, out, scratch);
    return { out, ...made };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function fill(
  draft: Draft,
  input: PackageInput,
  context: Context,
  scratch: string,
): Promise<Omit<Packaged, "out">> {
  const { settings, invoke } = context;
  const { target, includeStore } = input;
  const split = splitSettings(settings);
  const { values, variables, warnings } = split;
  await addBelongings(draft, settings, split);
  // A zip and an image both lose a folder that is empty.
  await draft.write("data/.keep", "");
  if (includeStore) {
    const copy = join(scratch, "store.duckdb");
    await call(invoke, storeBackup, { out: copy });
    await draft.add(STORE_FILE, (file) => rename(copy, file));
  } else if (!isServerUrl(settings.store)) {
    warnings.push(
      `The store is not in the package. Set ALMANAC_STORE where it runs, mount a store at ${STORE_FILE}, or package with --include-store.`,
    );
  }
  await draft.writeJson("config/almanac.json", values);
  await addProgram(draft);
  await addTarget(draft, input, variables);
  warnings.push(...(await scanForSecrets(draft, settings, context.paths.cwd)));
  await addManifest(draft);
  const sizes = await Promise.all([...draft.paths].map(async (path) => (await stat(join(draft.folder, path))).size));
  return {
    target,
    port: targets[target].port,
    files: sizes.length,
    bytes: sizes.reduce((sum, size) => sum + size, 0),
    settings: values,
    variables: variables.map(({ name }) => name),
    warnings,
  };
}
