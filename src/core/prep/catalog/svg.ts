import { safeLine } from "../../../kernel/safe-text.ts";
import type { Drawing } from "./drawing.ts";
import { px, widthOf } from "./sankey.ts";

const [MARGIN, HEADER] = [20, 64];
const COLOURS = ["#3b82d6", "#e08a1e", "#2fa372", "#b566c9", "#d9566a", "#23a5b8", "#9a9a2c"];

const STYLE = `text{font:12px ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace;fill:#1c1f24;white-space:pre}
.page{fill:#fff}.name{font-size:16px;font-weight:700}.quiet,.end{fill:#646a73}
path{fill:none;stroke-opacity:.25}path:hover{stroke-opacity:.55}
${COLOURS.map((hue, index) => `path.h${index}{stroke:${hue}}rect.h${index}{fill:${hue}}`).join("")}
@media (prefers-color-scheme:dark){.page{fill:#14161a}text{fill:#e4e6ea}.quiet,.end{fill:#9aa1ac}path{stroke-opacity:.35}}`;

/** XML cannot hold some code points even as entities. */
function xml(text: string): string {
  return safeLine(text)
    .replaceAll(/[\p{Cs}\ufffe\uffff]/gu, "\ufffd")
    .replaceAll(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

function barOf({ role, title, hue, x, y, width, height, label }: Drawing["bars"][number]): string {
  const box = `x="${x}" y="${y}" width="${width}" height="${height}"`;
  return (
    `<g><title>${xml(title)}</title><rect class="${role === "step" ? `h${hue}` : "end"}" ${box}/>` +
    `<text x="${label.x}" y="${label.y}"${role === "input" ? ' text-anchor="end"' : ""}>${xml(label.text)}</text></g>`
  );
}

/** One file that runs no script and fetches nothing. */
export function toSvg({ width, height, ribbons, bars }: Drawing, heading: string, caption: string): string {
  const wide = px(Math.max(width, widthOf(heading) * (4 / 3), widthOf(caption)) + 2 * MARGIN);
  const tall = px(HEADER + height + MARGIN);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" role="img" width="${wide}" height="${tall}" viewBox="0 0 ${wide} ${tall}">`,
    `<title>${xml(heading)}</title><desc>${xml(caption)}</desc>`,
    `<style>${STYLE}</style>`,
    `<rect class="page" width="100%" height="100%"/>`,
    `<text class="name" x="${MARGIN}" y="28">${xml(heading)}</text>`,
    `<text class="quiet" x="${MARGIN}" y="46">${xml(caption)}</text>`,
    `<g transform="translate(${MARGIN} ${HEADER})">`,
    ...ribbons.map((ribbon) => `<path class="h${ribbon.hue}" stroke-width="${ribbon.width}" d="${ribbon.path}"/>`),
    ...bars.map(barOf),
    "</g></svg>\n",
  ].join("\n");
}
