import { rm } from "node:fs/promises";
import { join } from "node:path";
import { newScratchFolder } from "../../../kernel/scratch.ts";
import type { FileReading, ValueOptions } from "../../files/formats.ts";
import type { Session } from "../engine.ts";
import { type OpenRequest, openConfined } from "./open.ts";
import { DuckDBSession } from "./session.ts";

export interface FileAccess extends Pick<OpenRequest, "files" | "memoryLimit" | "threads"> {
  readonly signal: AbortSignal | undefined;
}

/** Gives `work` a DuckDB in memory that can touch only the session's files and `spool`, a file that is then removed. */
export async function withLocalEngine<T>(
  { files, memoryLimit, threads, signal }: FileAccess,
  work: (local: Session, spool: string) => Promise<T>,
): Promise<T> {
  const folder = await newScratchFolder("local");
  const spool = join(folder, "rows.csv");
  try {
    const limits = { files: [...files, spool], memoryLimit, threads };
    const { instance } = await openConfined(":memory:", limits, { temp_directory: join(folder, "spill") });
    try {
      const local = new DuckDBSession(await instance.connect(), "memory", signal, () => false);
      return await work(local, spool).finally(() => local.close(false));
    } finally {
      instance.closeSync();
    }
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** What to ask of that DuckDB, and which files to allow it, for a reading whose declared types are a server's. */
export function readLocally<Access extends FileAccess>(
  access: Access,
  reading: FileReading,
  localTypeOf: (server: string) => string | undefined,
): [Access, FileReading] {
  const declared = Object.entries(reading.declared ?? {}).flatMap(([name, type]) => {
    const localType = localTypeOf(type);
    return localType === undefined ? [] : [[name, localType] as const];
  });
  return [
    reading.apart ? { ...access, files: reading.paths } : access,
    { ...reading, apart: false, declared: Object.fromEntries(declared) },
  ];
}

/** For a server whose users name types as it does, where DuckDB would take some of those names for other types. */
export function withLocalTypes(reading: FileReading, localTypeOf: (server: string) => string | undefined): FileReading {
  const respell = <Options extends ValueOptions>(options: Options): Options => {
    if (!options.types) return options;
    const types = Object.entries(options.types).map(([name, type]) => {
      const spelled = type.trim().toUpperCase().replaceAll(", ", ",");
      return [name, localTypeOf(spelled) ?? type] as const;
    });
    return { ...options, types: Object.fromEntries(types) };
  };
  const { options, remembered } = reading;
  return { ...reading, options: respell(options), remembered: remembered && respell(remembered) };
}
