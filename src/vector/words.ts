import { distance } from "fastest-levenshtein";
import { stem } from "porter2";

const STOP_WORDS: ReadonlySet<string> = new Set(
  `a about all also am an and any anything are as at be been being both but by can could did do does each else for from
  get give got had has have he her here him his how i if in into is it its just me might much my of on or our over per
  please s shall she should so some something such than that the their them then there these they this those to us was
  we were what when where whether which while who whom whose why will with would you your`.split(/\s+/),
);

function pairs(text: string): ReadonlyMap<string, string> {
  return new Map(text.split(/\s+/).map((pair) => pair.split(":") as [string, string]));
}

/** Words that are read as another. */
const SPELLINGS = pairs(`two:2 three:3 four:4 five:5 six:6 seven:7 eight:8 nine:9 ten:10 twelve:12 fourteen:14
  fifteen:15 twenty:20 thirty:30 sixty:60 ninety:90 amt:amount avg:average cnt:count num:number pct:percent qty:quantity
  acct:account addr:address dept:department nbr:number trx:transaction txn:transaction txns:transactions`);

/** What the letters after a number stand for, as in `spend_30d`. */
const UNITS = pairs("h:hour hr:hour d:day w:week wk:week m:month mo:month y:year yr:year");

/** What people call a number of days, hours or months. */
const PERIODS =
  pairs(`24hour:day 7day:week 14day:fortnight 28day:month 30day:month 31day:month 90day:quarter 3month:quarter
  365day:year 12month:year 52week:year`);

/** A run of digits, an acronym (`ID`, `IDs`), or a word with at most one capital. */
const WORD = /\p{N}+|\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+/gu;

export const isNumber = (word: string): boolean => /^\p{N}+$/u.test(word);
export const isStopWord = (word: string): boolean => STOP_WORDS.has(word);

const withoutAccents = (text: string): string =>
  /[^ -~]/.test(text) ? text.normalize("NFKD").replaceAll(/[\u0300-\u036f]/g, "") : text;

/** The words of prose or of an identifier, in lower case: `CustomerID_30d` gives customer, id, 30, day. */
export function wordsOf(text: string): string[] {
  const words = (withoutAccents(text).match(WORD) ?? []).map((word) => word.toLowerCase());
  return words.map((word, at) => {
    const unit = UNITS.get(word);
    return unit !== undefined && isNumber(words[at - 1] ?? "") ? unit : (SPELLINGS.get(word) ?? word);
  });
}

export function contentWordsOf(text: string): string[] {
  return wordsOf(text).filter((word) => !isStopWord(word));
}

/** The other names of the durations in a text: `spend_7d` gives week. */
export function periodsOf(text: string): string[] {
  const words = /\d/.test(text) ? wordsOf(text) : [];
  return words.flatMap((word, at) => (isNumber(word) && PERIODS.get(word + stemOf(words[at + 1] ?? ""))) || []);
}

/** A name made of stop words alone, such as `from`, keeps them. */
export function nameWordsOf(name: string): string[] {
  const words = contentWordsOf(name);
  return words.length > 0 ? words : wordsOf(name);
}

/** Letters and digits alone, so that `customer id`, `CustomerID` and `customer_id` are equal. */
export function squash(text: string): string {
  return withoutAccents(text)
    .toLowerCase()
    .replaceAll(/[^\p{L}\p{N}]/gu, "");
}

/** What the forms of one word share. */
export function stemOf(word: string): string {
  return word === "ids" ? "id" : stem(word);
}

/** The acronym of three to five words, if these can have one: `date of birth` gives dob. */
export function initialsOf(words: readonly string[]): string[] {
  const ends = [words[0] ?? "", words.at(-1) ?? ""];
  const fits = words.length >= 3 && words.length <= 5 && !words.some(isNumber) && !ends.some(isStopWord);
  return fits ? [words.map((word) => word.charAt(0)).join("")] : [];
}

/** Whether `short` is the word cut off, as `cust` is, or without vowels, as `blnc` is. */
export function isAbbreviationOf(short: string, word: string): boolean {
  if (short.length < 3 || word.length < short.length + 2 || short[0] !== word[0] || /\d/.test(short)) return false;
  if (word.startsWith(short)) return short.length >= 4;
  if (/[aeiou]/.test(short.slice(1))) return false;
  let at = 0;
  for (const letter of word) if (letter === short[at]) at += 1;
  return at === short.length && 2 * short.length >= word.replaceAll(/[aeiou]/g, "").length + 1;
}

export const MOST_TYPOS = 2;

/** Strict with short words, where one letter makes another word, and with digits: 30 is never a slip for 90. */
export function isTypoOf(written: string, word: string): boolean {
  if (written.length < 4 || written[0] !== word[0] || Math.abs(written.length - word.length) > MOST_TYPOS) return false;
  if (written.replaceAll(/\D/g, "") !== word.replaceAll(/\D/g, "")) return false;
  const allowed = word.length >= 9 ? MOST_TYPOS : word.length >= 5 ? 1 : 0;
  return distance(written, word) <= allowed || isSwapOf(written, word);
}

function isSwapOf(written: string, word: string): boolean {
  const at = written.split("").findIndex((letter, index) => letter !== word[index]);
  return written.slice(0, at) + written.charAt(at + 1) + written.charAt(at) + written.slice(at + 2) === word;
}
