import type { Cursor } from "../../../sql/phrases/cursor.ts";

export const UNITS = ["year", "month", "day", "hour", "minute", "second"];

/** Longer spellings come first. */
const TYPES = (
  "byteint,smallint,integer,int,bigint,decimal,dec,numeric,number,float,real,double precision,date,timestamp,time," +
  "character varying,char varying,character large object,binary large object,long varchar,long vargraphic,character," +
  "char,varchar,clob,graphic,vargraphic,byte,varbyte,blob,json,xml,st_geometry"
).split(",");

/** These read without failing, since only what follows a name tells `price (integer)` from a call. */
function sizes(c: Cursor): void {
  if (c.key() !== "(" || !(c.peek(1)?.kind === "number" || c.key(1) === "*")) return;
  const end = c.past(0) - 1;
  for (let ahead = 2; ahead < end; ahead++) {
    if (c.peek(ahead)?.kind !== "number" && !/^[,kmg]$/.test(c.key(ahead))) return;
  }
  for (let count = 0; count <= end && c.peek(); count++) c.take();
}

/** `DAY(4) TO SECOND(0)` */
export function intervalUnits(c: Cursor): boolean {
  if (!c.accept(...UNITS)) return false;
  sizes(c);
  if (c.accept(...UNITS.map((unit) => `to ${unit}`))) sizes(c);
  return true;
}

function typeWords(c: Cursor): boolean {
  if (c.accept("interval")) return intervalUnits(c);
  if (c.accept("period (")) return /^(date|time)/.test(c.key()) && typeWords(c) && c.accept(")");
  if (c.sees("character set") || c.sees("char set") || !c.accept(...TYPES)) return false;
  sizes(c);
  c.accept("with time zone");
  return true;
}

function attributeWords(c: Cursor): boolean {
  if (c.accept("format", "title")) return c.peek()?.kind === "string" && Boolean(c.take());
  if (c.accept("named", "character set", "char set", "storage format")) {
    return /word|quoted/.test(c.peek()?.kind ?? "") && Boolean(c.take());
  }
  return c.accept("not casespecific", "not cs", "casespecific", "cs", "uppercase", "uc");
}

/** A type and its attributes, in any order. Says whether there was any. */
function description(c: Cursor): boolean {
  for (let found = false; ; found = true) {
    const mark = c.mark();
    if (c.wouldRead(() => typeWords(c)) && typeWords(c)) c.close("type", mark);
    else if (c.wouldRead(() => attributeWords(c)) && attributeWords(c)) c.close("attribute", mark);
    else return found;
  }
}

/** The same after AS or RETURNS, where the type may also be one of the user's. */
export function castTarget(c: Cursor): void {
  if (description(c)) return;
  c.phrase("type", () => {
    do c.take(c.peek()?.kind === "quoted" ? "quoted" : "word");
    while (c.accept("."));
    sizes(c);
  });
  description(c);
}

function fixedZone(c: Cursor): boolean {
  if (c.accept("at local", "at source time zone", "at source")) return true;
  if (!c.accept("at time zone", "at")) return false;
  c.accept("+", "-");
  return /number|string/.test(c.peek()?.kind ?? "") && Boolean(c.take());
}

/** Whether parentheses open with a type, and not with a literal such as `DATE '…'`. */
export function opensWithType(c: Cursor): boolean {
  return c.accept("(") && description(c) && c.peek()?.kind !== "string";
}

/** Teradata's own cast: `(DATE, FORMAT 'YYYYMMDD')`. */
export function conversion(c: Cursor): boolean {
  if (!c.accept("(")) return false;
  do if (![description(c), fixedZone(c)].includes(true)) return false;
  while (c.accept(","));
  return c.accept(")");
}
