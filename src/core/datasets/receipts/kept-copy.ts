import { existsSync } from "node:fs";
import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { plural, quoteList } from "../../../kernel/text.ts";
import type { TableName } from "../../engines/dialect.ts";
import type { RowSource, Session } from "../../engines/engine.ts";
import type { FileWriting } from "../../files/formats.ts";
import { identifyFile } from "../../sources/loaded-files.ts";
import { cast, id, sql, table } from "../../sql/fragment.ts";
import { nested, rowNumber } from "../../sql/order.ts";
import { contentsOf, type Summed, sameContents } from "./checksum.ts";
import type { Contents } from "./receipt.ts";

export const KeptCopy = z.object({
  name: z.string(),
  state: z.enum(["intact", "differs", "missing", "not_checked"]),
  reason: z.string().optional(),
});
export type KeptCopy = z.infer<typeof KeptCopy>;
type Verdict = Omit<KeptCopy, "name">;

/** The rows as they have just been built again. Their types are the engine's own, unlike a receipt's, which can be edited. */
export interface Rebuilt extends RowSource {
  readonly reproduced: boolean;
}

const INTACT: Verdict = { state: "intact" };
const EDITED: Verdict = { state: "differs", reason: "it has other values, or another order" };

function contentsAs(db: Session, found: RowSource, summed: Summed): Promise<Contents> {
  const { columns, anyOrder } = summed;
  const cells = found.columns.map((_, index) => id(`c${index}`));
  const values = found.columns.map(({ type }, index) => {
    const [cell, wanted] = [id(`c${index}`), columns[index]?.type ?? type];
    return wanted === type ? cell : cast(db.dialect.convert(cell, type, wanted), wanted);
  });
  if (found.numbered) {
    return contentsOf(db, summed, sql`select q.nth, ${values} from (${found.numbered}) as q (nth, ${cells})`);
  }
  const position = anyOrder ? sql`0` : rowNumber(db.dialect, cells);
  return contentsOf(db, summed, sql`select ${position}, ${values} from (${nested(found.select)}) as q (${cells})`);
}

async function compare(db: Session, found: RowSource, wanted: Contents, rebuilt: RowSource): Promise<Verdict> {
  const [has, had] = [found.columns.map(({ name }) => name), wanted.columns.map(({ name }) => name)];
  if (has.length !== had.length || has.some((name, index) => name !== had[index])) {
    const gained = has.filter((name) => !had.includes(name));
    return {
      state: "differs",
      reason: gained.length > 0 ? `it has gained ${quoteList(gained)}` : "it has other columns",
    };
  }
  const contents = await contentsAs(db, found, { columns: rebuilt.columns, anyOrder: wanted.anyOrder });
  if (sameContents(contents, wanted)) return INTACT;
  return contents.rowCount === wanted.rowCount
    ? EDITED
    : { state: "differs", reason: `it has ${plural(contents.rowCount, "row")}` };
}

/** A table's rows have no order to keep, so the same rows in another are intact. */
export async function checkTable(db: Session, name: TableName, wanted: Contents, rebuilt: Rebuilt): Promise<Verdict> {
  if (!(await db.relation(name))) return { state: "missing" };
  const select = sql`select * from ${table(name)}`;
  const found = { select, columns: await db.describe(select) };
  const verdict = await compare(db, found, wanted, rebuilt);
  if (verdict !== EDITED || !rebuilt.reproduced) return verdict;
  const unordered = (rows: RowSource): Promise<Contents> =>
    contentsAs(db, rows, { columns: rebuilt.columns, anyOrder: true });
  return sameContents(await unordered(found), await unordered(rebuilt)) ? INTACT : verdict;
}

/**
 * A file can lose something of its values, CSV above all. So it is said to differ only if a control, the rebuilt rows
 * written afresh in its format, does come back with the receipt's checksum.
 */
export async function checkFile(
  db: Session,
  path: string,
  control: FileWriting,
  wanted: Contents,
  rebuilt: Rebuilt,
): Promise<Verdict> {
  if (!existsSync(path)) return { state: "missing" };
  const declared = Object.fromEntries(rebuilt.columns.map(({ name, type }) => [name, type]));
  const judge = async (file: string): Promise<Verdict> => {
    try {
      const found = await db.readFiles({ paths: [file], options: { format: control.format }, declared });
      return await compare(db, found, wanted, rebuilt);
    } catch (error) {
      if (!(error instanceof AlmanacError) || !["input", "missing"].includes(error.kind)) throw error;
      return { state: "differs", reason: "it cannot be read in the receipt's columns and types" };
    }
  };
  const verdict = await judge(path);
  if (verdict === INTACT) return verdict;
  if (!rebuilt.reproduced) return { state: "not_checked", reason: "the rows to compare it with cannot be built" };
  await db.writeFile(rebuilt, control);
  if ((await identifyFile(path)).sha256 === (await identifyFile(control.path)).sha256) return INTACT;
  if ((await judge(control.path)) === INTACT) return verdict;
  return { state: "not_checked", reason: "its format does not keep these values exactly" };
}

export function describeCopy({ name, state, reason }: KeptCopy): string {
  return {
    intact: `${name} is intact: it holds the receipt's rows.`,
    differs: `${name} differs from its receipt: ${reason}. --out or --into writes the receipt's rows.`,
    missing: `${name} is missing. --out or --into writes the receipt's rows.`,
    not_checked: `${name} itself was not checked: ${reason}.`,
  }[state];
}
