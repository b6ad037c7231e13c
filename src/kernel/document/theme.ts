/** The colours of every page that we write, light and dark. */
export const THEME = `
:root {
  color-scheme: light dark;
  --page: light-dark(#ffffff, #14161a);
  --panel: light-dark(#f7f7f5, #1b1e23);
  --hover: light-dark(#ecece8, #262a31);
  --line: light-dark(#e2e2dd, #2e333b);
  --text: light-dark(#1c1f24, #e4e6ea);
  --quiet: light-dark(#646a73, #9aa1ac);
  --accent: light-dark(#1f5fbf, #83b2ff);
  --warning: light-dark(#8a5200, #f0b95b);
  --good: light-dark(#16693a, #6fd99a);
  --bad: light-dark(#b3261e, #ff938a);
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
`;
