import type { Kind } from "../catalog/definitions.ts";
import type { Dialect, TableName } from "../engines/dialect.ts";

export const BUSINESS_DATE = "business_date";

/** What calendars and segments both store. */
export interface ListSpec {
  /** Its view: one row, at the cursor. */
  readonly table: TableName;
  readonly count: number;
  /** Of its items, so that a change to them is a new version. */
  readonly digest: string;
  /** Counted from 1. */
  readonly cursor: number;
}

/** The catalog's table that holds a list's items. */
export function itemsPlace({ catalogSchema }: Dialect, kind: Kind<unknown>, id: number): TableName {
  return { schema: catalogSchema, name: `${kind.name}_${id}` };
}
