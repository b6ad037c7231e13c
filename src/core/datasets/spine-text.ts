export const QUERY =
  /^(\s|--.*\n|\/\*([^*]|\*(?!\/))*\*\/)*(\(|(select|sel|with|from|values|locking|(\w+\s+)?validtime)[\s(*])/i;
const FILE = /[/\\*]|\.(csv|tsv|txt|parquet|pq|json|jsonl|ndjson|xlsx?)(\.gz)?$/i;

export function looksLikeFile(spine: string): boolean {
  return !isQuery(spine) && FILE.test(spine);
}

export function isQuery(spine: string): boolean {
  return QUERY.test(spine) && !/^[^'"\n]*\.(csv|parquet)$/i.test(spine);
}
