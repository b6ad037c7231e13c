import type { Instant } from "../../kernel/time.ts";

/** One request in the server's query log. Times are in seconds. */
export interface LoggedStatement {
  /** The label of the runs that it was sent for. */
  readonly batch: string;
  readonly queryId: string;
  readonly type: string;
  /** As much of its start as the log keeps. */
  readonly text: string;
  readonly errorCode: number;
  readonly rows: number;
  readonly elapsed: number;
  readonly cpu: number;
  /** The busiest unit's CPU times the units at work: what the system could not spend on anything else. */
  readonly impactCpu: number;
  readonly parserCpu: number;
  readonly io: number;
  readonly impactIo: number;
  readonly physicalIo: number;
  readonly spoolBytes: number;
}

export interface FoundStore {
  readonly kind: "almanac" | "tdfs4ds";
  readonly database: string;
  /** With no password. */
  readonly location: string;
}

export interface Space {
  readonly database: string;
  readonly usedBytes: number;
  readonly maxBytes: number;
  /** The share of its space that the fullest unit has used. The database is full when that one is. */
  readonly fullestPercent: number;
}

/** What a server tells those who administer it. */
export interface Dba {
  /**
   * In the order in which they were sent. It may give those of other batches too.
   *
   * @param since - No batch started earlier.
   * @throws {AlmanacError} `ACCESS_DENIED` without the right to read the log.
   */
  loggedStatements(batches: readonly string[], since: Instant): Promise<LoggedStatement[]>;
  /** Those in the whole system on which the user has some right. */
  findStores(): Promise<FoundStore[]>;
  /** Of the store's database, if the user may see it. */
  space(): Promise<Space | undefined>;
  /** What a reader or a writer needs, and neither the user nor its roles were granted, on each of the store's databases. */
  rights(writes: boolean): Promise<{ user: string; lacking: { database: string; names: string[] }[] }>;
  /** `logging` is missing where the user may not see the rules. */
  queryLog(): Promise<{ user: string; readable: boolean; logging?: boolean | undefined }>;
  /** Whether the store's database has no table and no view. */
  isEmpty(): Promise<boolean>;
  /** Drops those tables and views of the store's database at once, past the journal. For a store that is thrown away. */
  dropNamed(names: RegExp): Promise<void>;
}
