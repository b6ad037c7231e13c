import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { AlmanacError } from "../../kernel/errors.ts";
import type { PathScope } from "../../kernel/paths.ts";

/** Says that the folder is the demo's, and holds the digest of the training set that it last wrote. */
const MARK = ".almanac-demo";

/** The demo's folder. Nothing in it is ever deleted, and only the demo's own output is replaced. */
export class DemoFolder {
  readonly #dir: string;
  readonly #paths: PathScope;

  /** @throws {AlmanacError} `ALREADY_EXISTS` unless the folder is new, empty or from an earlier demo. */
  constructor(dir: string, paths: PathScope) {
    this.#dir = dir;
    this.#paths = paths;
    if (existsSync(this.absolute(MARK))) return;
    const path = this.absolute(".");
    const found = statSync(path, { throwIfNoEntry: false });
    if (found && (!found.isDirectory() || readdirSync(path).length > 0)) {
      throw new AlmanacError(
        "ALREADY_EXISTS",
        `${path} ${found.isDirectory() ? "holds files" : "is a file"} that the demo did not make. Nothing was changed. Name a new or empty folder, as in: almanac demo my-demo`,
      );
    }
    this.add(".gitignore", "*\n");
    this.add(MARK, "");
  }

  absolute(name: string): string {
    return this.#paths.resolve(join(this.#dir, name));
  }

  /** As the user would type it, from the working folder. */
  typed(name: string): string {
    // No shell expands a quoted "~", and a command would take a leading "-" or "@" for something else.
    return /^[-~@]/.test(this.#dir) ? this.absolute(name) : join(this.#dir, name);
  }

  /** Writes a file unless it is there. False when the one that is there says something else. */
  add(name: string, text: string): boolean {
    const path = this.absolute(name);
    if (existsSync(path)) return readFileSync(path, "utf8") === text;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: "wx" });
    return true;
  }

  /** Has `write` make the training set under the first name that holds nothing of the user's. */
  async writeTrainingSet(write: (path: string) => Promise<unknown>): Promise<void> {
    const own = readFileSync(this.absolute(MARK), "utf8");
    let name = "train.parquet";
    for (let count = 2; existsSync(this.absolute(name)) && this.#digest(name) !== own; count++) {
      name = `train-${count}.parquet`;
    }
    await write(this.typed(name));
    writeFileSync(this.absolute(MARK), this.#digest(name));
  }

  #digest(name: string): string {
    return createHash("sha256")
      .update(readFileSync(this.absolute(name)))
      .digest("hex");
  }
}
