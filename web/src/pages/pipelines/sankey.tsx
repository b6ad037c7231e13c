import type { ReactNode } from "react";
import { useRead } from "../../api/hooks.ts";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { useParam } from "../../ui/use-param.ts";
import styles from "./pipeline.module.css";
import type { Pipeline } from "./words.ts";

const DETAILS = [
  ["columns", "Each column"],
  ["steps", "By step"],
] as const;
/** For labels, which reach past a thin bar. */
const MARGIN = 6;

/** `prep.diagram` lays it out; this only gives its shapes the app's colours. */
export function Sankey({ pipeline: { name, version } }: { readonly pipeline: Pipeline }): ReactNode {
  const [wanted, want] = useParam("detail");
  const detail = DETAILS.find(([id]) => id === wanted)?.[0];
  const read = useRead("prep.diagram", { name, version, detail, drawing: true }, { keepPrevious: true });
  const choices = DETAILS.map(([id, label]) => (
    <Button key={id} aria-pressed={id === read.data?.detail} onClick={() => want(id)}>
      {label}
    </Button>
  ));
  return (
    <Card title="How the columns flow" actions={choices}>
      <Loaded read={read}>
        {({ drawing }) =>
          drawing && (
            <div className={styles.sankey} role="group" aria-label="Sankey diagram" tabIndex={0}>
              <svg
                role="img"
                aria-label="Inputs, through the steps, to outputs. The Outputs tab says the same in words."
                width={drawing.width}
                height={drawing.height + 2 * MARGIN}
                viewBox={`0 ${-MARGIN} ${drawing.width} ${drawing.height + 2 * MARGIN}`}
              >
                {drawing.ribbons.map(({ path, width, hue }, index) => (
                  <path key={index} d={path} strokeWidth={width} data-hue={hue} />
                ))}
                {drawing.bars.map(({ role, title, hue, label, ...box }, index) => (
                  <g key={index}>
                    <title>{title}</title>
                    <rect {...box} rx={2} data-hue={role === "step" ? hue : undefined} />
                    <text x={label.x} y={label.y} textAnchor={role === "input" ? "end" : "start"}>
                      {label.text}
                    </text>
                  </g>
                ))}
              </svg>
            </div>
          )
        }
      </Loaded>
    </Card>
  );
}
