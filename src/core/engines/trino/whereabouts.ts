import type { Sql } from "../../sql/fragment.ts";
import type { Redo, Task } from "./journal.ts";
import { type Path, spellPath } from "./names.ts";

/** What a name stands for. */
export type Found =
  | { readonly kind: "stored"; readonly path: Path; readonly snapshot?: string | undefined }
  | { readonly kind: "view"; readonly select: string; readonly rows?: Sql | undefined }
  | { readonly kind: "dropped" };

/** In its own transaction, a view also has its query as data, to follow that transaction's other changes. */
export type Pending = Redo & { readonly rows?: Sql };

/** Follows a name through changes that Iceberg does not show yet, and past writes that are not committed. */
export function follow(name: Path, tasks: readonly (Task | Pending)[]): Found {
  let [path, key] = [name, spellPath(name)];
  for (const task of tasks.toReversed()) {
    const isAbout = spellPath(task.path) === key;
    if (task.kind === "move" && spellPath(task.to) === key) [path, key] = [task.path, spellPath(task.path)];
    else if (isAbout && (task.kind === "move" || task.kind === "drop")) return { kind: "dropped" };
    else if (isAbout && task.kind === "view") return task;
  }
  const write = tasks.find((task) => task.kind === "write" && spellPath(task.path) === key);
  return { kind: "stored", path, snapshot: write?.kind === "write" ? (write.snapshot ?? undefined) : undefined };
}
