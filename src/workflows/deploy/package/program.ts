import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { builtFolder } from "../../../kernel/built-folder.ts";
import { packageRoot } from "../../../kernel/package-info.ts";
import { pathsBelow } from "../../../skills/files.ts";
import type { Draft } from "./draft.ts";

export const PROGRAM = "almanac/";
const LOCK = "runtime-lock.json";

interface Lock {
  readonly packages: { readonly "": object };
}

/** Almanac as it is installed here, with the exact versions and hashes of the few packages that it does not bundle. */
export async function addProgram(draft: Draft): Promise<void> {
  for await (const path of pathsBelow(builtFolder)) {
    if (!path.startsWith("types/") && path !== LOCK)
      await draft.copy(`${PROGRAM}dist/${path}`, join(builtFolder, path));
  }
  const own = ["bin/almanac.cjs", "LICENSE"];
  for await (const path of pathsBelow(packageRoot, "skills/")) own.push(path);
  for (const path of own) await draft.copy(PROGRAM + path, join(packageRoot, path));
  const lock = JSON.parse(await readFile(join(builtFolder, LOCK), "utf8")) as Lock;
  await draft.writeJson(`${PROGRAM}package-lock.json`, lock);
  await draft.writeJson(`${PROGRAM}package.json`, {
    ...lock.packages[""],
    private: true,
    type: "module",
    exports: { "./package.json": "./package.json" },
  });
}
