const step = (by) => (_, before, count, after) => `${before}${Number(count) + by}${after}`;
const BOUND = /(between |and |interval )(\d+)((?: \w+)? (?:preceding|following))/g;

/** By kind: a pattern, then what may take the place of one of its matches. */
const SWAPS = {
  comparison: [
    [/ >= /g, " > ", " = "],
    [/ <= /g, " < "],
    [/ > /g, " >= ", " <> "],
    [/ < /g, " <= "],
    [/ = /g, " >= ", " <= "],
    [/ <> /g, " > ", " < "],
    [/(\S+) between (\d+) and (\d+)/g, "$1 > $2 and $1 <= $3", "$1 >= $2 and $1 < $3"],
    [/ like /g, " ilike "],
    [/(\$at - interval )(\d+)( day)/g, step(1)],
  ],
  "join kind": [
    [/(?<!left|full) join /g, " left join ", " right join ", " full join "],
    [/ left join /g, " join ", " right join ", " full join "],
    [/ full join /g, " join ", " left join ", " right join "],
  ],
  distinct: [
    [/(?<=select |\()distinct /g, ""],
    [/\b(count|sum|avg|median)\((?!distinct|\*)/g, "$1(distinct "],
    // Not before a key or a grouping, where it would nearly always change nothing.
    [/select (?!distinct|1 |\w+\(|(\w\.)?(order|product)_id|c\.customer_id)(?!.*group by)/g, "select distinct "],
  ],
  "null handling": [
    [/coalesce\(((?:[^(),]|\([^()]*\))+), [^()]+\)/g, "$1"],
    [/nullif\(((?:[^(),]|\([^()]*\))+), 0\)/g, "$1"],
    [/count\((?!distinct)[\w.]+\)/g, "count(*)"],
    [/\b(sum|avg|min|max)\(((?:\w\.)?(?:seconds|balance|discount|units|amount))\)/g, "$1(coalesce($2, 0))"],
    [/count\(distinct ((?:\w\.)?(?:category|country|device))\)/g, "count(distinct coalesce($1, ''))"],
    [/ is not distinct from /g, " = "],
    [/ is distinct from /g, " <> "],
    [/([ovbxs]\.customer_id) = ([oavb]\.customer_id|p\.id)/g, "$1 is not distinct from $2"],
    [/ or [\w.]+ is null|[\w.]+ is null or /g, ""],
    [/ is not null/g, " is null"],
    [/ is null/g, " is not null"],
    [/ else 0 end/g, " end"],
    [/ ignore nulls/g, ""],
    [/ nulls last/g, " nulls first"],
    [/not exists \(select 1 (from \w+ \w) where (\S+) = (\S+) and/g, "$3 not in (select $2 $1 where"],
  ],
  "window frame": [
    [BOUND, step(1), step(-1)],
    [/unbounded preceding/g, "2 preceding", "current row"],
    [/unbounded following/g, "2 following", "current row"],
    [/(rows between \w+ preceding and )current row/g, "$11 preceding", "$1unbounded following"],
    [/(rows between \w+ preceding and )1 preceding/g, "$1current row"],
    [/(range between [^()]+ and current row)/g, "$1 exclude ties", "$1 exclude current row"],
    [/, order_id rows between unbounded preceding and current row/g, ""],
    [/rows between (\d+) preceding and current row/g, "range between interval $1 day preceding and current row"],
    [/ (rows|range) between [^()]+/g, ""],
  ],
  "union kind": [
    [/ union all /g, " union ", " except all ", " intersect all "],
    [/ union (?!all)/g, " union all ", " except ", " intersect "],
    [/ (except|intersect) (?!all)/g, " $1 all ", " union "],
    [/ except all /g, " except "],
  ],
};

function swapped(sql, [pattern, ...replacements]) {
  return [...sql.matchAll(pattern)].flatMap(({ index }) =>
    replacements.map((replacement) => {
      const here = new RegExp(pattern.source, "y");
      here.lastIndex = index;
      return sql.replace(here, replacement);
    }),
  );
}

const CLAUSE_END = /^(group|having|qualify|order|union|except|intersect|where|left|full|join)$/;

/** Where each conjunct of the condition that begins at `start` begins and ends. */
function conjunctsFrom(sql, start) {
  const spans = [[start, sql.length]];
  let depth = 0;
  let inBetween = false;
  for (const { 0: token, index } of sql.slice(start).matchAll(/'[^']*'|[\w.]+|[()]/g)) {
    if (token === "(") depth++;
    if (token === ")") depth--;
    if (depth > 0) continue;
    if (depth < 0 || CLAUSE_END.test(token)) {
      spans.at(-1)[1] = start + index;
      break;
    }
    if (token === "and" && !inBetween) {
      spans.at(-1)[1] = start + index;
      spans.push([start + index + "and ".length, sql.length]);
    }
    if (token === "between" || token === "and") inBetween = token === "between";
  }
  return spans;
}

function withoutOneFilter(sql) {
  const cut = (from, to) => sql.slice(0, from) + sql.slice(to);
  return [...sql.matchAll(/\b(where|having|qualify|on) /g)].flatMap(({ 0: keyword, index }) => {
    const spans = conjunctsFrom(sql, index + keyword.length);
    if (spans.length === 1) return keyword === "on " ? [] : [cut(index, spans[0][1]).replace(" filter ()", "")];
    return spans.map(([from, to], place) => (place === 0 ? cut(from, spans[1][0]) : cut(spans[place - 1][1], to)));
  });
}

function shuffled(items, seed) {
  let state = seed;
  const next = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state;
  };
  return items
    .map((item) => ({ item, place: next() }))
    .sort((x, y) => x.place - y.place)
    .map(({ item }) => item);
}

/** By kind, every rewrite `b` of a query `a` by one edit, in an order that the seed decides. Some do not run. */
export function mutantsOf(queries, seed) {
  const editors = Object.entries(SWAPS).map(([kind, swaps]) => [
    kind,
    (sql) => swaps.flatMap((swap) => swapped(sql, swap)),
  ]);
  return [...editors, ["dropped filter", withoutOneFilter]].map(([kind, edit]) => ({
    kind,
    mutants: shuffled(
      queries.flatMap((a) => [...new Set(edit(a))].map((b) => ({ a, b }))),
      seed,
    ),
  }));
}
