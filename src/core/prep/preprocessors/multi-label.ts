import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import type { Dialect } from "../../engines/dialect.ts";
import { flagOf, join, recast, type Sql, sql } from "../../sql/fragment.ts";
import { type Counted, choiceOptions, chooseCategories, flagOutput, plainText } from "../encoding/categories.ts";
import { definePreprocessor, type Input, type Survey } from "../preprocessor.ts";
import { intermediate } from "../terms.ts";

/** In one value, where an engine has no arrays to split it into. */
const MOST_LABELS = 100;

const withoutBlanks = (text: string): string => text.replaceAll(/^ +| +$/g, "");

/** The labels with `mark` between and around them, and no blanks beside any mark: `,a,b,`. */
function enclosed(input: Input, delimiter: string, dialect: Dialect): Sql {
  const mark = markOf(delimiter);
  const text = sql`${mark} || ${plainText(input, dialect)} || ${mark}`;
  if (mark === " ") return intermediate(dialect, "labels", text);
  const pattern = ` *${mark.replaceAll(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`)} *`;
  if (dialect.name === "trino") {
    return intermediate(
      dialect,
      "labels",
      sql`regexp_replace(${text}, ${pattern}, ${mark.replaceAll(/[$\\]/g, String.raw`\$&`)})`,
    );
  }
  const every = dialect.name === "teradata" ? sql`1, 0, 'c'` : sql`'g'`;
  return intermediate(
    dialect,
    "labels",
    sql`regexp_replace(${text}, ${pattern}, ${mark.replaceAll("\\", "\\\\")}, ${every})`,
  );
}

function markOf(delimiter: string): string {
  return withoutBlanks(delimiter) || " ";
}

/** Each row's labels, once each, as `label`. `v0` is the enclosed text. */
async function splitter(labels: Sql, mark: string, survey: Survey): Promise<(rows: Sql) => Sql> {
  const { dialect } = survey;
  if (dialect.name === "duckdb") {
    return (rows) => sql`select unnest(list_distinct(string_split(v0, ${mark}))) as "label" from ${rows} as r`;
  }
  if (dialect.name === "postgres") {
    return (rows) =>
      sql`select l.* from ${rows} as r, lateral (select distinct unnest(string_to_array(v0, ${mark})) as "label") as l`;
  }
  if (dialect.name === "trino") {
    return (rows) => sql`select l.* from ${rows} as r, unnest(array_distinct(split(v0, ${mark}))) as l ("label")`;
  }
  if (mark.length > 1) {
    throw new AlmanacError(
      "NOT_SUPPORTED",
      'On Teradata, labels are learnt only with a delimiter of one character. Give "categories".',
    );
  }
  const marks = await survey.number(
    sql`max(character_length(${labels}) - character_length(oreplace(${labels}, ${mark}, '')))`,
  );
  const most = Math.max((marks ?? 0) - 1, 1);
  if (most > MOST_LABELS) {
    throw new AlmanacError(
      "LIMIT_EXCEEDED",
      `A value has more than the ${MOST_LABELS} labels that are counted on Teradata. Give "categories".`,
    );
  }
  const places = Array.from(
    { length: most },
    (_, at) => sql`select cast(${at + 1} as integer) as n ${dialect.fromNowhere}`,
  );
  const token = recast(sql`strtok(v0, ${mark}, p.n)`, dialect.types.text, dialect.types.text);
  return (rows) => sql`select "label" from (
    select distinct r.nth, ${token} as "label"
    from (select v0, row_number() over (order by v0) as nth from ${rows} as r) as r cross join (${join(places, " union all ")}) as p) as d`;
}

async function countLabels(input: Input, delimiter: string, survey: Survey, limit: number): Promise<Counted[]> {
  const { dialect } = survey;
  const labels = enclosed(input, delimiter, dialect);
  const split = await splitter(labels, markOf(delimiter), survey);
  const found = await survey.query(
    [labels],
    (rows) =>
      dialect.firstRows(
        sql`select "label", count(*) as n from (${split(rows)}) as s where "label" <> '' group by "label" order by n desc, ${dialect.inByteOrder(sql`"label"`)}`,
        limit,
      ),
    limit,
  );
  return found.map(([key, count]) => ({ key: z.string().parse(key), count: Number(count) }));
}

export const multiLabel = definePreprocessor({
  kind: "multi_label",
  options: z.strictObject({
    delimiter: z.string().min(1).max(16).default(",").describe("What stands between the labels"),
    ...choiceOptions,
  }),
  fitted: z.object({ labels: z.array(z.string()).min(1) }),
  takes: ["text"],
  async fit([input], { delimiter, ...choice }, survey) {
    const chosen = await chooseCategories("text", choice, survey, (limit) =>
      countLabels(input, delimiter, survey, limit),
    );
    if (chosen.length === 0)
      throw new AlmanacError("INVALID_VALUE", 'No label is that frequent. Lower "minFrequency".');
    const labels = chosen.map(String);
    const odd = labels.find((one) => one === "" || one !== withoutBlanks(one) || one.includes(markOf(delimiter)));
    if (odd === undefined) return { labels };
    throw new AlmanacError(
      "INVALID_INPUT",
      `No value can hold the label ${JSON.stringify(odd)}: it is empty, has blanks around it or holds the delimiter. Correct it.`,
    );
  },
  outputs([input], { delimiter }, { labels }, dialect) {
    const [text, mark] = [enclosed(input, delimiter, dialect), markOf(delimiter)];
    return labels.map((one, at) =>
      flagOutput(`${input.name}__MLB_${at + 1}_${one}`, flagOf(sql`position(${mark + one + mark} in ${text}) > 0`)),
    );
  },
});
