import { ChevronLeft, ChevronRight, ZoomIn, ZoomOut } from "lucide-react";
import {
  type KeyboardEvent,
  type MouseEvent,
  memo,
  type ReactNode,
  useEffect,
  useId,
  useMemo,
  useRef,
  useState,
} from "react";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { timeTicks } from "../../ui/charts/ticks.ts";
import { useParam } from "../../ui/use-param.ts";
import { type Mark, type Plot, plotOf, type Shapes, shapesOf } from "./plot.ts";
import styles from "./timeline.module.css";
import type { History, Period } from "./types.ts";
import { spellPeriod, spellReading } from "./words.ts";

const MOST_ZOOM = 64;
const TICKS_IN_VIEW = 8;
const STEPS = new Map(
  Object.entries({
    ArrowLeft: -1,
    ArrowDown: -1,
    ArrowRight: 1,
    ArrowUp: 1,
    PageDown: -10,
    PageUp: 10,
    Home: -Infinity,
    End: Infinity,
  }),
);

const Drawing = memo(({ plot, shapes }: { readonly plot: Plot; readonly shapes: Shapes }) => (
  <svg aria-hidden viewBox="0 0 100 100" preserveAspectRatio="none" data-lanes={plot.floor === undefined}>
    <path data-shape="grid" d={plot.labels.map(({ level }) => `M0 ${level}H100`).join("")} />
    {Object.entries(shapes).map(([shape, path]) => path && <path key={shape} data-shape={shape} d={path} />)}
  </svg>
));

const TimeAxis = memo(({ plot, zoom }: { readonly plot: Plot; readonly zoom: number }) => (
  <div aria-hidden className={styles.times}>
    {[...timeTicks(...plot.span, TICKS_IN_VIEW * zoom)].map(([time, text]) => {
      // What is left to its right, as a percentage of the view. Its text would be cut off in too little.
      const room = (100 - plot.placeOf(time)) * zoom;
      return (
        room > 6 && (
          <span key={time} data-late={room < 20} style={{ left: `${plot.placeOf(time)}%` }}>
            {text}
          </span>
        )
      );
    })}
  </div>
));

function Legend({ plot, shapes }: { readonly plot: Plot; readonly shapes: Shapes }): ReactNode {
  const hasOdd = plot.marks.some(({ period, level }) => level === undefined && period.value !== null);
  const names = {
    values: "Stored",
    open: "Still holds",
    blanks: hasOdd ? "NULL or not finite" : "NULL",
    gaps: "No value",
    defaults: "Default",
  };
  return (
    <ul className={styles.legend} aria-label="Legend">
      {Object.entries(names).map(
        ([shape, name]) =>
          shapes[shape as keyof Shapes] && (
            <li key={shape} data-shape={shape}>
              {name}
            </li>
          ),
      )}
    </ul>
  );
}

const bandOf = ({ left, right }: Mark): object => ({ left: `${left}%`, width: `${right - left}%` });

interface TimelineProps {
  readonly title: string;
  readonly history: History;
  /** Oldest first. */
  readonly periods: readonly Period[];
  readonly lastRunAt: string | undefined;
  readonly selected: Period;
  readonly onSelect: (period: Period) => void;
}

/** To the keyboard and to screen readers it is one slider over the periods, however many they are. */
export function Timeline({ title, history, periods, lastRunAt, selected, onSelect }: TimelineProps): ReactNode {
  const plot = useMemo(() => plotOf(history, periods, lastRunAt), [history, periods, lastRunAt]);
  const shapes = useMemo(() => shapesOf(plot), [plot]);
  const [zoomText, setZoom] = useParam("zoom", "1");
  const zoom = Math.min(Math.max(Number(zoomText) || 1, 1), MOST_ZOOM);
  const [hovered, hover] = useState<Mark>();
  const scroller = useRef<HTMLDivElement>(null);
  const hint = useId();
  const index = periods.indexOf(selected);
  const mark = plot.marks[index];

  useEffect(() => {
    const view = scroller.current;
    if (!view || !mark) return;
    const [left, right] = [(mark.left * view.scrollWidth) / 100, (mark.right * view.scrollWidth) / 100];
    if (right <= view.scrollLeft || left >= view.scrollLeft + view.clientWidth)
      view.scrollLeft = (left + right - view.clientWidth) / 2;
  }, [mark, zoom]);

  const move = (by: number): void => {
    hover(undefined);
    onSelect(periods[Math.min(Math.max(index + by, 0), periods.length - 1)] ?? selected);
  };
  const zoomBy = (times: number): void => setZoom(String(Math.min(Math.max(zoom * times, 1), MOST_ZOOM)));
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const step = STEPS.get(event.key);
    if (step !== undefined) move(step);
    else if (event.key === "+" || event.key === "-") zoomBy(event.key === "+" ? 2 : 0.5);
    else return;
    event.preventDefault();
  };
  const markUnder = ({ clientX, currentTarget }: MouseEvent): Mark | undefined => {
    const { left, width } = currentTarget.getBoundingClientRect();
    return plot.marks.findLast((own) => own.left <= (100 * (clientX - left)) / width);
  };

  const told = hovered?.period ?? selected;
  const actions = (
    <>
      <Button
        look="quiet"
        icon={ChevronLeft}
        label="Earlier period"
        aria-disabled={index === 0}
        onClick={() => move(-1)}
      />
      <Button
        look="quiet"
        icon={ChevronRight}
        label="Later period"
        aria-disabled={index === periods.length - 1}
        onClick={() => move(1)}
      />
      <Button look="quiet" icon={ZoomOut} label="Zoom out" aria-disabled={zoom === 1} onClick={() => zoomBy(0.5)} />
      <Button look="quiet" icon={ZoomIn} label="Zoom in" aria-disabled={zoom === MOST_ZOOM} onClick={() => zoomBy(2)} />
    </>
  );
  return (
    <Card title="Timeline" note={title} actions={actions}>
      <p className={styles.readout}>
        <strong className="truncate">{spellReading(told, history.type)}</strong>
        <span className="muted">{spellPeriod(told)}</span>
      </p>
      <div className={styles.chart}>
        <div aria-hidden className={styles.levels}>
          {plot.labels.map(({ level, text }) => (
            <span key={level} className="truncate" title={text} style={{ top: `${level}%` }}>
              {text}
            </span>
          ))}
        </div>
        <div ref={scroller} className={styles.scroller}>
          <div
            role="slider"
            tabIndex={0}
            aria-label="Period"
            aria-describedby={hint}
            aria-valuemin={1}
            aria-valuemax={periods.length}
            aria-valuenow={index + 1}
            aria-valuetext={`${spellReading(selected, history.type)}, ${spellPeriod(selected)}`}
            style={{ width: `${100 * zoom}%` }}
            onKeyDown={onKeyDown}
            onClick={(event) => onSelect(markUnder(event)?.period ?? selected)}
            onPointerMove={(event) => event.pointerType === "mouse" && hover(markUnder(event))}
            onPointerLeave={() => hover(undefined)}
          >
            <div className={styles.plot}>
              <Drawing plot={plot} shapes={shapes} />
              {hovered && <div className={styles.hovered} style={bandOf(hovered)} />}
              {mark && <div className={styles.selected} style={bandOf(mark)} />}
            </div>
            <TimeAxis plot={plot} zoom={zoom} />
          </div>
        </div>
      </div>
      <div className={styles.foot}>
        <Legend plot={plot} shapes={shapes} />
        <span id={hint}>Click a period, or use the arrow keys, to see why it has its value.</span>
      </div>
    </Card>
  );
}
