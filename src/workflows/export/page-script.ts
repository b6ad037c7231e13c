/** Runs in the exported page. It draws one item at a time and long lists in pages, so size does not slow it. */
export const SCRIPT: string = String.raw`
"use strict";
const byId = (id) => document.getElementById(id);
const { sections, items } = JSON.parse(byId("data").textContent);
const PAGE = 100;
const number = (count) => count.toLocaleString("en-US");
const hashOf = (item) => "#" + item.kind + "/" + encodeURIComponent(item.name);
const byHash = new Map(items.map((item) => [hashOf(item), item]));
const ofKind = (kind) => items.filter((item) => item.kind === kind);
const kinds = Object.keys(sections).filter((kind) => items.some((item) => item.kind === kind));

for (const item of items) {
  item.members = [];
  item.lowerName = item.name.toLowerCase();
  item.words = [item.name, item.description, item.definition, ...item.facts.flatMap((fact) => fact[1])].join(" ").toLowerCase();
}
for (const item of items) {
  const owners = item.parent === undefined ? [item.entity, item.domain] : [item.parent];
  for (const owner of owners) if (typeof owner === "number" && items[owner] !== item) items[owner].members.push(item);
}

/** Strings become text nodes, never markup. */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function anchor(item, className, ...children) {
  const element = make("a", className, ...children);
  element.href = hashOf(item);
  return element;
}

function button(className, action, ...children) {
  const element = make("button", className, ...children);
  element.type = "button";
  element.addEventListener("click", action);
  return element;
}

const dot = (item) => make("i", "dot " + item.kind);
const badge = (item) => item.stale && make("span", "stale", "stale");
const chip = (link) => typeof link === "number" ? anchor(items[link], "chip", dot(items[link]), items[link].name) : make("span", "chip", link);

function paged(container, list, draw, from = 0) {
  container.append(...list.slice(from, from + PAGE).map(draw));
  const left = list.length - from - PAGE;
  if (left > 0) {
    const more = button("more", () => {
      more.remove();
      paged(container, list, draw, from + PAGE);
    }, "Show more (" + number(left) + " left)");
    container.append(more);
  }
  return container;
}

const section = (title, ...children) => make("section", "", make("h2", "", title), ...children);

function table(list, owner) {
  const name = (item) => (owner && items[item.parent] === owner ? item.name.slice(owner.name.length + 1) : item.name);
  return paged(make("div", "rows"), list, (item) =>
    anchor(item, "row",
      make("span", "name", dot(item), name(item)),
      make("span", item.description ? "" : "quiet", item.description ?? item.definition, badge(item)),
      make("span", "type", item.type ?? item.kind)));
}

function prose({ description, by, stale }) {
  const warning = stale && " The definition has changed since.";
  return make("div", "", make("p", "prose", description), make("p", "by", "Written by " + by + ".", warning));
}

function lineage(item) {
  const side = (title, links) => make("div", "", make("h3", "", title),
    links.length ? paged(make("div", "chips"), links, chip) : make("p", "quiet", "Nothing listed"));
  return section("Lineage", make("div", "lineage", side("Reads", item.reads), side("Used by", item.usedBy)));
}

function pageOf(item) {
  const related = [[items[item.parent]?.kind, item.parent], ["entity", item.entity], ["domain", item.kind === "domain" ? undefined : item.domain]];
  const facts = [
    ...related.filter((pair) => pair[1] !== undefined).map(([label, link]) => [label, [chip(link)]]),
    ...item.facts.map(([label, lines]) => [label, lines.map((line) => make("div", "", line))]),
  ].flatMap(([label, values]) => [make("dt", "", label), make("dd", "", ...values)]);
  const quoted = (item.definition ?? "").split("\x60").map((part, at) => (at % 2 ? make("code", "", part) : part));
  const sql = item.sql ?? (item.kind === "feature" && items[item.parent].sql);
  const title = { process: "Features", source: "Columns", entity: "Processes" }[item.kind] ?? "Contents";
  return [
    make("p", "kind", dot(item), item.kind, badge(item)),
    make("h1", "", item.name),
    item.description ? prose(item) : make("p", "quiet", "No description yet."),
    item.definition && make("blockquote", "", make("h3", "", "Definition"), ...quoted),
    facts.length && make("dl", "", ...facts),
    item.reads.length + item.usedBy.length && lineage(item),
    item.members.length && section(title + " · " + number(item.members.length), table(item.members, item)),
    sql && section(item.sql ? "SQL" : "SQL of its process", make("pre", "", sql)),
    item.plan && section("Query plan", prose(item.plan)),
  ];
}

function overview() {
  const stale = items.filter((item) => item.stale);
  const tile = (kind) => button("tile", () => choose(kind), make("b", "", number(ofKind(kind).length)), make("span", "", dot({ kind }), sections[kind]));
  return [
    make("h1", "home", "Catalog"),
    items.length ? make("div", "tiles", ...kinds.map(tile)) : make("p", "quiet", "The store is empty."),
    stale.length && section("Stale descriptions", table(stale)),
    ...["process", "source", "dataset"].filter((kind) => kinds.includes(kind)).map((kind) => section(sections[kind], table(ofKind(kind)))),
  ];
}

let chosen = "";
let matches = items;

function choose(kind) {
  chosen = kind;
  for (const tab of byId("kinds").children) tab.setAttribute("aria-pressed", tab.value === kind);
  filter();
}

function filter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = items.filter((item) => (!chosen || item.kind === chosen) && words.every((word) => item.words.includes(word)));
  const rank = (item) => words.reduce((sum, word) => sum + item.lowerName.includes(word) + (item.lowerName === word || item.lowerName.endsWith("." + word)), 0);
  matches = found.map((item) => [rank(item), item]).sort((a, b) => b[0] - a[0]).map((pair) => pair[1]);
  byId("count").textContent = matches.length ? number(matches.length) + " of " + number(items.length) : "Nothing matches";
  byId("list").replaceChildren();
  byId("list").scrollTop = 0;
  paged(byId("list"), matches, (item) => anchor(item, "", dot(item), make("span", "name", item.name), make("span", "type", item.kind)));
  markCurrent();
}

function markCurrent() {
  for (const link of byId("list").children) link.setAttribute("aria-current", link.hash === location.hash);
}

function show() {
  const item = byHash.get(location.hash);
  document.title = item ? item.name + " · Catalog" : "Catalog";
  byId("main").replaceChildren(make("article", "", ...(item ? pageOf(item) : overview())));
  byId("main").scrollTop = 0;
  markCurrent();
}

byId("kinds").append(...["", ...kinds].map((kind) => Object.assign(button("", () => choose(kind), sections[kind] ?? "All"), { value: kind })));
byId("filter").addEventListener("input", filter);
byId("filter").addEventListener("keydown", ({ key }) => {
  if (key === "Enter" && matches[0]) location.hash = hashOf(matches[0]);
});
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("filter")) return;
  event.preventDefault();
  byId("filter").select();
});
addEventListener("hashchange", show);
choose("");
show();
`;
