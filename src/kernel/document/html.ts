import { createHash } from "node:crypto";
import type { Block } from "../presentation.ts";
import { safeText } from "../safe-text.ts";
import { type Chart, cellText, type Document, type Section } from "./document.ts";
import { THEME } from "./theme.ts";

const STYLE = `${THEME}* { box-sizing: border-box; }
body { max-width: 62rem; margin: 0 auto; padding: 3rem 1.2rem 5rem; background: var(--page); color: var(--text); font: 15px/1.55 Inter, system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: 0 0 1.2rem; font-size: 1.8rem; line-height: 1.25; font-weight: 650; }
h2 { margin: 2.6rem 0 .8rem; padding-bottom: .4rem; border-bottom: 1px solid var(--line); font-size: 1.15rem; }
h3 { margin: 1.6rem 0 .5rem; font-size: .95rem; }
details { border-bottom: 1px solid var(--line); }
:not(details) + details { margin-top: 2.6rem; border-top: 1px solid var(--line); }
summary { padding: .7rem 0; cursor: pointer; }
summary h2 { display: inline; margin-left: .3rem; border: 0; font-size: .95rem; }
p { margin: .6rem 0; white-space: pre-wrap; }
.lead, blockquote { margin: 1rem 0; padding: .9rem 1.1rem; border-left: 3px solid var(--warning); border-radius: 0 8px 8px 0; background: var(--panel); }
.lead { border-color: var(--quiet); font-size: 1.1rem; }
.lead.good { border-color: var(--good); background: color-mix(in srgb, var(--good) 10%, var(--page)); }
pre { margin: .7rem 0; padding: .8rem 1rem; overflow: auto; border: 1px solid var(--line); border-radius: 8px; background: var(--panel); font: .82rem/1.7 var(--mono); }
pre.diff { padding: .6rem 0; }
.diff > * { display: block; padding: 0 1rem 0 3rem; text-indent: -2rem; white-space: pre-wrap; text-decoration: none; }
ins { color: var(--good); background: color-mix(in srgb, var(--good) 11%, transparent); }
del { color: var(--bad); background: color-mix(in srgb, var(--bad) 11%, transparent); }
dl { display: grid; grid-template-columns: fit-content(14rem) minmax(0, 1fr); gap: .3rem 1.4rem; font-size: .9rem; }
dt, th { color: var(--quiet); }
dd { margin: 0; white-space: pre-wrap; }
.table { margin: .7rem 0; overflow-x: auto; }
table { border-collapse: collapse; font-size: .88rem; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem 1.4rem .35rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; white-space: pre-wrap; }
th { font-weight: 500; }
figure { margin: 1rem 0; padding: .8rem 1rem; border: 1px solid var(--line); border-radius: 8px; break-inside: avoid; }
figcaption { margin-bottom: .6rem; color: var(--quiet); font-size: .82rem; }
figure ~ .table table { width: 100%; }
figure ~ .table :is(th, td) { padding: .35rem 0 .35rem 1rem; text-align: right; white-space: nowrap; }
figure ~ .table :is(th, td):first-child { min-width: 5.5rem; padding-left: 0; text-align: left; white-space: normal; }
@media (min-width: 52rem) {
  .half { display: inline-block; width: calc(50% - .5rem); margin-bottom: .3rem; }
  .half + .half { margin-left: calc(1rem - 5px); }
}
svg { display: block; overflow: visible; font-size: 12px; }
svg text { fill: var(--quiet); }
svg .label { fill: var(--text); }
svg .accent { color: var(--accent); }
svg .good { color: var(--good); }
svg .warning { color: var(--warning); }
svg circle { fill: currentColor; }
svg line { stroke: currentColor; stroke-width: 2; }
svg .band { stroke-width: 12; opacity: .3; }
svg .grid { stroke: var(--line); stroke-width: 1; }
`;

/** The source in a content security policy that lets exactly this inline script or style run. */
export const allow = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** An element whose content stays text. */
export const element = (tag: string, value: unknown, attributes = ""): string =>
  `<${tag}${attributes}>${safeText(cellText(value)).replaceAll(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</${tag}>`;

function diffOf(text: string): string {
  const lines = text.split("\n").map((line) => element({ "+": "ins", "-": "del" }[line.charAt(0)] ?? "span", line));
  return `<pre class="diff">${lines.join("")}</pre>`;
}

function htmlOf(block: Block | Chart, heading: string): string {
  if (block.kind === "chart")
    return `<figure class="${block.layout}">${element("figcaption", block.caption)}${block.svg}</figure>`;
  const line = (tag: string, cells: readonly unknown[]): string =>
    `<tr>${cells.map((cell) => element(tag, cell)).join("")}</tr>`;
  if (block.kind === "table") {
    const lines = [line("th", block.columns), ...block.rows.map((row) => line("td", row))];
    return `<div class="table" tabindex="0"><table>${lines.join("\n")}</table></div>`;
  }
  if (block.kind === "fields")
    return `<dl>${Object.entries(block.fields)
      .map(([name, value]) => element("dt", name) + element("dd", value))
      .join("")}</dl>`;
  if (block.language === "diff") return diffOf(block.text);
  // What may scroll sideways must be within the keyboard's reach.
  if (block.kind === "sql") return element("pre", block.text, ' tabindex="0"');
  return element({ heading, warning: "blockquote", text: "p" }[block.kind], block.text);
}

function sectionOf({ title, blocks, folded }: Section): string {
  const content = blocks.map((block) => htmlOf(block, "h3")).join("\n");
  const heading = element("h2", title);
  return folded ? `<details><summary>${heading}</summary>\n${content}</details>` : `${heading}\n${content}`;
}

/** One file that runs no script and fetches nothing. */
export function toHtml({ title, lead, blocks, sections = [] }: Document): string {
  const body = [
    element("h1", title),
    ...(lead ? [element("p", lead.text, lead.isGood ? ' class="lead good"' : ' class="lead"')] : []),
    ...blocks.map((block) => htmlOf(block, "h2")),
    ...sections.map(sectionOf),
  ];
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${allow(STYLE)}">
${element("title", title)}<style>${STYLE}</style>
<main>${body.join("\n")}</main>
</html>
`;
}
