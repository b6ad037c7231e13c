import type { Described } from "../../core/browse/described.ts";
import { groupBy } from "../../kernel/collections.ts";
import { escaped, fenced } from "../../kernel/document/markdown.ts";
import { factsOf, type Item, keyOf, type Link, SECTIONS, writtenBy } from "./item.ts";

function prose(described: Described, label = ""): string[] {
  if (described.description === undefined) return [];
  const paragraphs = described.description.split(/\n\s*\n/).map(escaped);
  return [
    ...(label ? [`**${label}**`] : []),
    ...paragraphs,
    `_Written by ${escaped(writtenBy(described) ?? "a person")}._`,
  ];
}

/** One page: a section for each kind, with features under their process and columns under their source. */
export function toMarkdown(items: readonly Item[]): string {
  const anchors = new Map<string, string>();
  const slugs = groupBy(items, (item) =>
    keyOf(item)
      .toLowerCase()
      .replaceAll(/[^a-z\d_]+/g, "-"),
  );
  for (const [slug, alike] of slugs)
    alike.forEach((item, at) => anchors.set(keyOf(item), at === 0 ? slug : `${slug}--${at}`));
  const link = (to: Link): string =>
    anchors.has(keyOf(to)) ? `[${escaped(to.name)}](#${anchors.get(keyOf(to))})` : escaped(to.name);
  const parts = groupBy(items, ({ parent }) => parent && keyOf(parent));
  const members = groupBy(items, ({ kind, entity }) => kind === "process" && entity);

  const blocksOf = (item: Item): string[] => {
    const links: [string, readonly Link[]][] = [
      ["entity", item.kind === "process" && item.entity ? [{ kind: "entity", name: item.entity }] : []],
      ["processes", (item.kind === "entity" && members.get(item.name)) || []],
      ["reads", item.reads],
      ["used by", item.usedBy],
    ];
    const facts = [
      ...factsOf(item).map(([label, lines]) => `- ${label}: ${lines.map(escaped).join("; ")}`),
      ...links.flatMap(([label, list]) => (list.length > 0 ? [`- ${label}: ${list.map(link).join(", ")}`] : [])),
    ];
    return [
      `${item.parent ? "####" : "###"} <a id="${anchors.get(keyOf(item))}"></a>${escaped(item.name)}`,
      ...prose(item),
      item.definition ? `> ${escaped(item.definition.text)}` : "",
      facts.join("\n"),
      item.sql === undefined ? "" : fenced(item.sql),
      ...prose(item.plan ?? {}, "Query plan"),
      ...(parts.get(keyOf(item)) ?? []).flatMap(blocksOf),
    ];
  };

  const sections = [...groupBy(parts.get(undefined) ?? [], ({ kind }) => kind)];
  const blocks = [
    "# Catalog",
    sections
      .map(([kind, list]) => `- [${SECTIONS[kind]}](#${SECTIONS[kind].toLowerCase()}): ${list.length}`)
      .join("\n") || "The store is empty.",
    ...sections.flatMap(([kind, list]) => [`## ${SECTIONS[kind]}`, ...list.flatMap(blocksOf)]),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
