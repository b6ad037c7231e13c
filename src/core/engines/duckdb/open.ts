import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DuckDBInstance } from "@duckdb/node-api";
import { AlmanacError, throwIfCancelled } from "../../../kernel/errors.ts";
import { draftOf, scratchPath } from "../../../kernel/scratch.ts";
import { storeNotFound } from "../../catalog/missing-store.ts";
import { sql } from "../../sql/fragment.ts";
import { duckdbDialect } from "./dialect.ts";
import { engineError } from "./errors.ts";
import { PROGRESS_SETTINGS } from "./progress.ts";
import { newScratchRoot } from "./scratch.ts";
import { unfinished } from "./unfinished-file.ts";
import type { WaitingLine } from "./waiters.ts";

export interface OpenRequest {
  readonly mode: "read" | "write";
  readonly files: readonly string[];
  readonly create: boolean;
  readonly guest: boolean;
  readonly unseen: boolean;
  /** Whether tables and results must keep the order of their rows. Runs do not need that, and are faster without. */
  readonly ordered: boolean;
  readonly lockTimeoutMs: number;
  readonly memoryLimit: string | undefined;
  readonly threads: number | undefined;
}

export interface OpenDatabase {
  readonly instance: DuckDBInstance;
  /** DuckDB's name for the file. */
  readonly name: string;
}

const RETRY_MS = 15;
const LOCKED = /Could not set lock|already open in|used by another process/;

/** Opens the file, waiting in line while another program holds it. */
export async function openInTurn(
  path: string,
  request: OpenRequest,
  line: WaitingLine,
  signal: AbortSignal,
): Promise<OpenDatabase> {
  const deadline = Date.now() + request.lockTimeoutMs;
  const ticket = line.newTicket();
  let holder = "another program";
  if (!request.guest) line.tidy();
  try {
    for (;;) {
      throwIfCancelled(signal);
      try {
        const isBeingMade = request.create && unfinished(path) === "fresh";
        if (!isBeingMade && !line.anyone(ticket)) return await open(path, request);
      } catch (error) {
        if (!(error instanceof Error && LOCKED.test(error.message))) throw openFailure(path, error);
        holder = /(?:held|open) in\s+(.*?\(PID \d+\))/s.exec(error.message)?.[1] ?? holder;
      }
      if (Date.now() >= deadline) {
        throw new AlmanacError(
          "STORE_BUSY",
          `The store ${path} is held by ${holder}, which did not let go in ${request.lockTimeoutMs / 1000} s. Close that program or wait for it, or raise the lockTimeout setting.`,
        );
      }
      if (!request.guest || (!request.unseen && line.hasHome())) line.stand(ticket);
      await sleep(RETRY_MS);
    }
  } finally {
    line.leave(ticket);
  }
}

async function open(path: string, request: OpenRequest): Promise<OpenDatabase> {
  if (request.create) {
    mkdirSync(dirname(path), { recursive: true });
    if (unfinished(path) === "abandoned") rmSync(path, { force: true });
  } else if (!existsSync(path) || unfinished(path)) throw storeNotFound(path);
  // Readers run side by side, and would overwrite each other's spill files beside the store.
  const reading = { access_mode: "READ_ONLY", temp_directory: scratchPath("spill") };
  const writing = { preserve_insertion_order: String(request.ordered), temp_directory: draftOf(path) };
  const { instance, name } = await openConfined(path, request, request.mode === "read" ? reading : writing);
  if (name !== undefined) return { instance, name };
  // Given a CSV or Parquet file, DuckDB opens a database in memory, where writes would be lost.
  instance.closeSync();
  throw notADatabase(path);
}

/** Opens a database with all file and network access off but to `files`. One in memory has no name. */
export async function openConfined(
  path: string,
  { files, memoryLimit, threads }: Pick<OpenRequest, "files" | "memoryLimit" | "threads">,
  options: Readonly<Record<string, string>>,
): Promise<{ instance: DuckDBInstance; name: string | undefined }> {
  const instance = await DuckDBInstance.create(path, {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    ...(memoryLimit !== undefined && { memory_limit: memoryLimit }),
    ...(threads !== undefined && { threads: String(threads) }),
    ...options,
  });
  try {
    return { instance, name: await confine(instance, files) };
  } catch (error) {
    instance.closeSync();
    throw error;
  }
}

async function confine(instance: DuckDBInstance, files: readonly string[]): Promise<string | undefined> {
  const connection = await instance.connect();
  try {
    // Files are local, where the system reads ahead already. DuckDB doing so too holds whole row groups in memory.
    const setUp = sql`
      set global disable_parquet_prefetching = true;
      set global read_ahead_depth = 0;
      set global TimeZone = 'UTC';
      set global Calendar = 'gregorian';
      set allowed_paths = [${files}];
      set allowed_directories = [${newScratchRoot()}];
      set allowed_configs = [${PROGRESS_SETTINGS}];
      set enable_external_access = false;
      set lock_configuration = true;
      select database_name from duckdb_databases() where not internal and path is not null`;
    const [[name] = []] = (await connection.runAndReadAll(setUp.render(duckdbDialect("")))).getRows();
    return typeof name === "string" ? name : undefined;
  } finally {
    connection.closeSync();
  }
}

function notADatabase(path: string): AlmanacError {
  return new AlmanacError(
    "STORE_NOT_FOUND",
    `${path} is not a DuckDB database, so it cannot be a store. It was not changed. Choose another path, such as shop.duckdb.`,
  );
}

function openFailure(path: string, error: unknown): AlmanacError {
  if (error instanceof Error && error.message.includes("Is a directory")) {
    const example = join(path, "shop.duckdb");
    return new AlmanacError(
      "STORE_NOT_FOUND",
      `${path} is a folder, and a store is a file. Name one, such as ${example}.`,
    );
  }
  const invalid = error instanceof Error && /not a valid DuckDB database|in-memory database/.test(error.message);
  return invalid ? notADatabase(path) : engineError(error);
}
