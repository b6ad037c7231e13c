import { THEME } from "../../kernel/document/theme.ts";

export const STYLE = `${THEME}:root[data-theme="light"] { color-scheme: light; }
:root[data-theme="dark"] { color-scheme: dark; }
* { box-sizing: border-box; }
body { margin: 0; height: 100vh; display: grid; grid-template-columns: 22rem minmax(0, 1fr); background: var(--page); color: var(--text); font: 15px/1.55 Inter, system-ui, sans-serif; }
a { color: inherit; text-decoration: none; }
button, input { font: inherit; color: inherit; }
button { border: 0; background: none; cursor: pointer; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: -1px; }

nav { display: flex; flex-direction: column; gap: .7rem; min-height: 0; padding: 1rem 1rem 0; background: var(--panel); border-right: 1px solid var(--line); }
header { display: flex; justify-content: space-between; font-size: 1.1rem; font-weight: 650; }
header span, header button { color: var(--quiet); font-weight: 400; }
#filter { padding: .5rem .7rem; border: 1px solid var(--line); border-radius: 8px; background: var(--page); }
#kinds, .chips { display: flex; flex-wrap: wrap; gap: .3rem; }
#kinds button { padding: .1rem .6rem; border-radius: 1rem; font-size: .8rem; color: var(--quiet); }
#kinds [aria-pressed="true"] { background: var(--text); color: var(--page); }
#count { margin: 0; font-size: .8rem; color: var(--quiet); }
#list { overflow-y: auto; margin: 0 -.5rem; padding-bottom: 1rem; }
#list a { display: flex; align-items: center; padding: .25rem .5rem; border-radius: 6px; }
#list .name { flex: 1; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; padding-right: .5rem; }
#list a:hover, #list [aria-current="true"], a.row:hover, a.chip:hover, .tile:hover { background: var(--hover); }

main { overflow-y: auto; padding: 2.5rem 3rem 4rem; }
article { max-width: 60rem; margin: 0 auto; overflow-wrap: anywhere; }
h1 { margin: .2rem 0 1rem; font: 650 1.6rem/1.25 var(--mono); }
h1.home { font: inherit; font-size: 1.8rem; font-weight: 650; }
h2 { margin: 2.2rem 0 .7rem; font-size: 1.05rem; }
h3, .kind { margin: 0 0 .4rem; font-size: .72rem; font-weight: 600; letter-spacing: .06em; text-transform: uppercase; color: var(--quiet); }
.prose { margin: 0; font-size: 1.05rem; white-space: pre-wrap; }
.by { margin: .2rem 0 0; font-size: .8rem; }
.by, .quiet, .type, dt { color: var(--quiet); }
.name, code, pre, .chip { font: .82rem/1.7 var(--mono); }
.type { font-size: .75rem; text-align: right; }
.stale { margin-left: .5rem; padding: 0 .45rem; border: 1px solid; border-radius: 1rem; font-size: .72rem; color: var(--warning); white-space: nowrap; }
blockquote { margin: 1.4rem 0; padding: .9rem 1.1rem; border-left: 3px solid var(--accent); border-radius: 0 8px 8px 0; background: var(--panel); }
pre { margin: 0; padding: 1rem; overflow: auto; max-height: 32rem; border: 1px solid var(--line); border-radius: 8px; background: var(--panel); }
dl { display: grid; grid-template-columns: 8rem minmax(0, 1fr); gap: .35rem 1rem; align-items: baseline; font-size: .9rem; }
dd { margin: 0; }
.chip { display: inline-block; padding: .05rem .55rem; border: 1px solid var(--line); border-radius: 6px; }
a.chip, .row .name, .more { color: var(--accent); }
.lineage { display: grid; grid-template-columns: 1fr 1fr; gap: 1.5rem; }
.lineage p { margin: 0; }
.row { display: grid; grid-template-columns: minmax(8rem, 15rem) minmax(0, 1fr) 6rem; gap: 1rem; align-items: baseline; padding: .55rem .4rem; border-top: 1px solid var(--line); font-size: .9rem; }
.more { padding: .5rem; font-size: .85rem; }
.tiles { display: grid; grid-template-columns: repeat(auto-fill, minmax(7.5rem, 1fr)); gap: .6rem; }
.tile { display: grid; padding: .7rem .9rem; border: 1px solid var(--line); border-radius: 10px; text-align: left; font-size: .85rem; }
.tile b { font-size: 1.5rem; font-weight: 650; }

.dot { display: inline-block; flex: none; width: .5rem; height: .5rem; margin-right: .5rem; border-radius: 50%; background: #8b929c; }
.dot.feature { background: #3b82f6; }
.dot.process { background: #8b5cf6; }
.dot.source { background: #10a372; }
.dot.column { background: #6fcfae; }
.dot.dataset { background: #e8890c; }
.dot.entity { background: #e5568f; }

@media (max-width: 52rem) {
  body { grid-template: auto minmax(0, 1fr) / minmax(0, 1fr); }
  nav { max-height: 42vh; border-right: 0; border-bottom: 1px solid var(--line); }
  main { padding: 1.2rem; }
  .row, .lineage { grid-template-columns: minmax(0, 1fr); gap: .3rem; }
  .row .type { display: none; }
}
`;
