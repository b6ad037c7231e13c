import { quoteList } from "../../../kernel/text.ts";
import { notAllowed, reachesEngineState, writesInWith } from "../refusals.ts";
import { foldAscii, type SyntaxNode } from "./syntax-tree.ts";

const READING_NODES = new Set(["SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"]);

/** The table functions that make rows from their arguments alone. The rest read files, catalogs or tables by name. */
const TABLE_FUNCTIONS = ["generate_series", "json_each", "json_tree", "range", "repeat", "repeat_row", "unnest"];

/** Scalar functions that change state, or read the engine's catalog or settings. */
const FORBIDDEN_FUNCTIONS = new Set([
  "current_query",
  "current_setting",
  "get_block_size",
  "getvariable",
  "json_serialize_plan",
  "nextval",
  "pg_get_constraintdef",
  "pg_get_viewdef",
  "setval",
  "write_log",
]);

const CLOCK_WORDS = ["current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"];
const CLOCK_FUNCTIONS = new Set([
  ...CLOCK_WORDS,
  "ago",
  "current_localtime",
  "current_localtimestamp",
  "get_current_time",
  "get_current_timestamp",
  "now",
  "pg_conf_load_time",
  "pg_postmaster_start_time",
  "today",
  "transaction_timestamp",
  "uuidv7",
]);

/** Refuses a node that does more than compute on the rows of named tables. */
export function checkNode(node: SyntaxNode): void {
  if (node.cte_map && !READING_NODES.has(node.type ?? "")) {
    throw writesInWith();
  }
  if (node.type === "SHOW_REF" && !node.query) {
    throw notAllowed("SHOW is not available: the list and show commands tell what the store holds.");
  }
  const tableFunction = node.type === "TABLE_FUNCTION" ? foldAscii(node.function?.function_name ?? "?") : undefined;
  if (tableFunction !== undefined && !TABLE_FUNCTIONS.includes(tableFunction)) {
    throw notAllowed(
      `The table function ${tableFunction}() is not allowed, because SQL here cannot reach files, the network or the catalog. Name tables directly, and bring files in with: almanac source load. The allowed ones are ${quoteList(TABLE_FUNCTIONS)}.`,
    );
  }
  if (FORBIDDEN_FUNCTIONS.has(foldAscii(node.function_name ?? ""))) {
    throw reachesEngineState(`${node.function_name}()`);
  }
}

/** The name of the wall-clock function that the node calls, if it calls one. */
export function clockOf(node: SyntaxNode): string | undefined {
  const word = node.column_names?.length === 1 ? foldAscii(node.column_names[0] ?? "") : "";
  if (CLOCK_WORDS.includes(word)) return word;
  const name = foldAscii(node.function_name ?? "");
  // age(x) counts from today; so does x.age(), whose one argument stands before the dot.
  const argumentCount = (node.arguments?.length ?? 0) + (node.schema ? 1 : 0);
  return CLOCK_FUNCTIONS.has(name) || (name === "age" && argumentCount < 2) ? `${name}()` : undefined;
}
