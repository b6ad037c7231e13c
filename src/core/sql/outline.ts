/**
 * A query reduced to what decides where its columns come from: names, scopes and clauses, with no operator and no
 * constant. Each parser's tree is turned into one, so that lineage is worked out once. It is plain JSON.
 */
export type Outline = (Select | SetOperation) & {
  readonly with?: readonly NamedQuery[] | undefined;
  readonly order?: Expression | undefined;
};

export type Path = readonly string[];

/** All that an expression reads. */
export type Expression = readonly Term[];

export type Term =
  /** With `maybe`, the name can be something else than a column, such as the schema of a function. */
  | { readonly name: Path; readonly maybe?: boolean }
  /** A column of the FROM clause, counted from 1. */
  | { readonly input: number }
  /** A column of the result, counted from 1; every one; or every one that is no aggregate. */
  | { readonly output: number | "all" | "keys" }
  | { readonly query: Outline; readonly exists?: boolean }
  | { readonly star: Star }
  | { readonly unknown: string };

export interface Star {
  readonly of?: Path | undefined;
  /** Whether the expression around it is repeated for each column. Otherwise it reads them all at once. */
  readonly repeats: boolean;
  readonly exclude?: readonly Path[] | undefined;
  readonly replace?: readonly (readonly [column: string, by: Expression])[] | undefined;
  readonly rename?: readonly (readonly [column: string, to: string])[] | undefined;
  /** Keeps the columns that match this regular expression. */
  readonly pattern?: string | undefined;
  /** Keeps these columns. */
  readonly only?: readonly string[] | undefined;
}

export interface Item {
  readonly terms: Expression;
  readonly name?: string | undefined;
  readonly aggregates?: boolean | undefined;
  /** It can give several columns, whose names only the engine knows: the fields of a struct. */
  readonly spreads?: boolean | undefined;
}

export interface Select {
  readonly items: readonly Item[];
  readonly from?: From | undefined;
  /** WHERE, HAVING and QUALIFY. */
  readonly filter?: Expression | undefined;
  /** GROUP BY and DISTINCT. */
  readonly group?: Expression | undefined;
}

export interface SetOperation {
  readonly operation: "union" | "intersect" | "except";
  readonly branches: readonly Outline[];
  readonly distinct?: boolean | undefined;
  readonly byName?: boolean | undefined;
}

export interface NamedQuery {
  readonly name: string;
  readonly columns?: readonly string[] | undefined;
  readonly query: Outline;
  /** Whether it sees its own name and the later ones. */
  readonly recursive?: boolean | undefined;
  /** Columns that the engine adds, with those that each is made from: SEARCH and CYCLE. */
  readonly added?: readonly (readonly [column: string, from: readonly string[]])[] | undefined;
}

export type From = (
  | { readonly table: Path }
  | { readonly query: Outline }
  | TableFunction
  | Join
  | Pivot
  | Unpivot
  | { readonly unknown: string }
) & { readonly alias?: string | undefined; readonly columns?: readonly string[] | undefined };

export interface TableFunction {
  readonly call: string;
  /** What each column reads. The last stands for all that follow it. */
  readonly reads: readonly Expression[];
  /** The name of a last column that numbers the rows. */
  readonly ordinality?: string | undefined;
}

export interface Join {
  /** `filter` is a semi or an anti join, which shows only its left side. */
  readonly join: "inner" | "left" | "right" | "full" | "filter";
  readonly left: From;
  readonly right: From;
  readonly on?: Expression | undefined;
  readonly using?: readonly string[] | "natural" | undefined;
  /** Whether the shared columns stay where the left side has them. The standard puts them first. */
  readonly inPlace?: boolean | undefined;
  readonly usingAlias?: string | undefined;
}

export interface Pivot {
  readonly pivot: From;
  readonly on: Expression;
  /** For each pivoted expression, the names of its values. Missing when the data decides them. */
  readonly values?: readonly (readonly string[])[] | undefined;
  readonly aggregates: readonly Item[];
  readonly groups?: Expression | undefined;
}

export interface Unpivot {
  readonly unpivot: From;
  /** The columns that are stacked: for each entry, one for each of `into`. */
  readonly entries: readonly Expression[];
  readonly label: string;
  readonly into: readonly string[];
}

export const EVERY_COLUMN: Item = { terms: [{ star: { repeats: true } }] };

/** VALUES, as one row that reads all that its rows do. */
export function valuesOutline(rows: readonly (readonly Expression[])[], nameOf: (index: number) => string): Outline {
  return {
    items: (rows[0] ?? []).map((_, index) => ({ name: nameOf(index), terms: rows.flatMap((row) => row[index] ?? []) })),
  };
}

/** A lambda's body, less its parameters. */
export function withoutNames(terms: Expression, bound: readonly string[]): Term[] {
  const names = new Set(bound.map((name) => name.toLowerCase()));
  return terms.filter((term) => !("name" in term && names.has(term.name[0]?.toLowerCase() ?? "")));
}

/** The regular expression that means what a LIKE pattern does. */
export function likePattern(like: string, anyCase: boolean): string {
  const body = like.replaceAll(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`);
  return `${anyCase ? "(?i)" : ""}^${body.replaceAll("%", ".*").replaceAll("_", ".")}$`;
}

const AGGREGATES =
  /^(count\w*|f?sum\w*|f?avg|mean|min|max|(min|max)_by|arg_?(min|max)\w*|any_value|arbitrary|first|last|list|listagg|\w+_agg|group_concat|median|mode|mad|product|geomean|weighted_avg|wavg|entropy|histogram\w*|kurtosis\w*|skewness|sem|corr|(approx|bool|covar|percentile|regr|var)_\w+|bit_(and|or|xor)|(reservoir_)?quantile\w*|stddev\w*|variance|checksum|every|geometric_mean|map_union|numeric_histogram|json_group_\w+)$/i;

/** For GROUP BY ALL. An aggregate that is not known here makes its columns count as grouping too, so none is lost. */
export function isAggregate(name: string): boolean {
  return AGGREGATES.test(name);
}
