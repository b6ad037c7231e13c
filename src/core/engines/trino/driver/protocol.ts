import { parse } from "lossless-json";

/** What the coordinator answers with, as far as we read it: https://trino.io/docs/current/develop/client-protocol.html */
export interface Reply {
  readonly id: string;
  /** Missing once the query has ended. */
  readonly nextUri?: string;
  readonly columns?: readonly { readonly name: string; readonly type: string; readonly typeSignature: Signature }[];
  readonly data?: readonly (readonly Json[])[];
  readonly stats: Statistics;
  readonly error?: Failure;
  readonly updateCount?: number;
}

export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json };

export interface Signature {
  readonly rawType: string;
  readonly arguments: readonly (
    | { readonly kind: "TYPE"; readonly value: Signature }
    | { readonly kind: "NAMED_TYPE"; readonly value: { fieldName?: { name: string }; typeSignature: Signature } }
    | { readonly kind: "LONG"; readonly value: number }
  )[];
}

export interface Statistics {
  readonly state: string;
  /** How many took part. */
  readonly nodes: number;
}

export interface Failure {
  readonly message?: string;
  /** Such as `COLUMN_NOT_FOUND`. */
  readonly errorName: string;
  readonly errorType: "USER_ERROR" | "INTERNAL_ERROR" | "INSUFFICIENT_RESOURCES" | "EXTERNAL";
}

export interface Referenced {
  readonly catalog: string;
  readonly schema: string;
  readonly table: string;
}

/** From the coordinator's record of a query, which is no part of the protocol. */
export function referencedIn(record: string): readonly Referenced[] {
  try {
    const { referencedTables } = JSON.parse(record) as { referencedTables?: unknown };
    return Array.isArray(referencedTables) ? (referencedTables as Referenced[]) : [];
  } catch {
    return [];
  }
}

/** Trino writes a BIGINT as a bare number of any size, and every float with a point. */
const LONG_INTEGER = /[,:[]-?\d{16,}[,\]}]/;

/** Integers past 2^53 become exact strings. `undefined` for what no coordinator would send. */
export function replyOf(body: string): Reply | undefined {
  try {
    const reply = (LONG_INTEGER.test(body) ? parse(body, null, exactNumber) : JSON.parse(body)) as Partial<Reply>;
    return typeof reply.id === "string" && reply.stats ? (reply as Reply) : undefined;
  } catch {
    return undefined;
  }
}

function exactNumber(text: string): number | string {
  return /^-?\d+$/.test(text) && !Number.isSafeInteger(Number(text)) ? text : Number(text);
}
