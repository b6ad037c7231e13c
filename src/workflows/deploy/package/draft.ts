import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { chmod, copyFile, mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

export async function sha256OfFile(file: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
  return hash.digest("hex");
}

/** A package being put together. Nothing is in it but what was added by name. */
export class Draft {
  readonly folder: string;
  /** From the folder, with `/` on every system. */
  readonly paths = new Set<string>();

  constructor(folder: string) {
    this.folder = folder;
  }

  /** @param make - Writes the file. Its mode is then set, since the container's user is not the file's owner. */
  async add(path: string, make: (file: string) => Promise<unknown>, executable = false): Promise<void> {
    const file = join(this.folder, path);
    await mkdir(dirname(file), { recursive: true });
    await make(file);
    await chmod(file, executable ? 0o755 : 0o644);
    for (let above = dirname(file); above !== this.folder; above = dirname(above)) await chmod(above, 0o755);
    this.paths.add(path);
  }

  write(path: string, content: string | Buffer, executable = false): Promise<void> {
    return this.add(path, (file) => writeFile(file, content), executable);
  }

  writeJson(path: string, value: unknown): Promise<void> {
    return this.write(path, `${JSON.stringify(value, undefined, 2)}\n`);
  }

  copy(path: string, from: string): Promise<void> {
    return this.add(path, (file) => copyFile(from, file));
  }
}
