import { allow } from "../../kernel/document/html.ts";
import { safeJson } from "../../kernel/safe-text.ts";
import { factsOf, type Item, keyOf, type Link, SECTIONS, writtenBy } from "./item.ts";
import { SCRIPT } from "./page-script.ts";
import { STYLE } from "./page-style.ts";

/** What the page's script shows. A link is the position of its item, or the bare name of what has none. */
function pageData(items: readonly Item[]): unknown {
  const positions = new Map(items.map((item, at) => [keyOf(item), at]));
  const link = (to: Link): number | string => positions.get(keyOf(to)) ?? to.name;
  return {
    sections: SECTIONS,
    items: items.map((item) => ({
      kind: item.kind,
      name: item.name,
      type: item.type,
      parent: item.parent && link(item.parent),
      domain: link({ kind: "domain", name: item.domain }),
      entity: item.entity && link({ kind: "entity", name: item.entity }),
      description: item.description,
      by: writtenBy(item),
      stale: item.provenance?.stale || undefined,
      definition: item.definition?.text,
      plan: item.plan && {
        description: item.plan.description,
        by: writtenBy(item.plan),
        stale: item.plan.provenance?.stale,
      },
      facts: factsOf(item),
      sql: item.sql,
      reads: item.reads.map(link),
      usedBy: item.usedBy.map(link),
    })),
  };
}

/**
 * One file that needs nothing else. Users' text is only ever data: the script puts it on the page as text, and the
 * policy lets no other script or style run and nothing be fetched.
 */
export function toHtml(items: readonly Item[]): string {
  const policy = `default-src 'none'; script-src ${allow(SCRIPT)}; style-src ${allow(STYLE)}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Catalog</title>
<style>${STYLE}</style>
</head>
<body>
<nav aria-label="Catalog">
<header><a href="#">Almanac <span>catalog</span></a><button id="theme" type="button" aria-label="Switch between light and dark">◐</button></header>
<input id="filter" type="search" placeholder="Filter by name or meaning ( / )" aria-label="Filter" autocomplete="off" spellcheck="false">
<div id="kinds" role="group" aria-label="Kind"></div>
<p id="count" role="status"></p>
<div id="list"></div>
</nav>
<main id="main"><noscript>This page needs JavaScript. The Markdown export has the same content.</noscript></main>
<script id="data" type="application/json">${safeJson(pageData(items), 0).replaceAll("<", String.raw`\u003c`)}</script>
<script>${SCRIPT}</script>
</body>
</html>
`;
}
