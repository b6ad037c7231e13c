import { useVirtualizer } from "@tanstack/react-virtual";
import { Square, SquareCheck, SquareMinus } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useId, useMemo, useRef, useState } from "react";
import { groupBy } from "../../../../src/kernel/collections.ts";
import { columnOf, plural } from "../../ui/format.ts";
import { useQuickParam } from "../../ui/use-quick-param.ts";
import { matcherOf } from "../../ui/words.ts";
import styles from "./builder.module.css";
import { type Chosen, type Feature } from "./features.ts";

const LINE_HEIGHT = 30;
const STEPS: Readonly<Record<string, number>> = { ArrowDown: 1, ArrowUp: -1, PageDown: 9, PageUp: -9 };

/** A feature, or a process with those of its features that fit the search. */
interface Line {
  readonly label: string;
  readonly aside: string;
  readonly title?: string | undefined;
  readonly isProcess: boolean;
  readonly names: readonly string[];
}

function linesOf(features: readonly Feature[]): Line[] {
  return [...groupBy(features, ({ process }) => process)].flatMap(([process, own]): Line[] => [
    {
      label: process,
      aside: `${plural(own.length, "feature")} by ${own[0]?.entity.join(", ")}`,
      isProcess: true,
      names: own.map(({ name }) => name),
    },
    ...own.map((feature) => {
      const { name, type, description } = feature;
      return {
        label: columnOf(feature),
        aside: type.toLowerCase(),
        title: description,
        isProcess: false,
        names: [name],
      };
    }),
  ]);
}

/** The focus stays in the search box, from which the arrows and Enter work the list. */
export function Picker({ all, chosen }: { readonly all: readonly Feature[]; readonly chosen: Chosen }): ReactNode {
  const [query, search] = useQuickParam("q");
  const texts = useMemo(() => all.map(({ name, description = "" }) => `${name} ${description}`.toLowerCase()), [all]);
  const lines = useMemo(() => {
    const fits = matcherOf(query);
    return linesOf(all.filter((_, index) => fits(texts[index] ?? "")));
  }, [all, texts, query]);
  const [pointed, point] = useState(1);
  const active = Math.min(pointed, lines.length - 1);
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LINE_HEIGHT,
    overscan: 10,
  });
  const id = useId();
  const picked = new Set(chosen.names);
  const items = virtual.getVirtualItems();

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter") chosen.toggle(lines[active]?.names ?? []);
    const step = STEPS[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const next = Math.max(0, Math.min(active + step, lines.length - 1));
    point(next);
    virtual.scrollToIndex(next);
  };
  return (
    <div className={styles.picker}>
      <input
        value={query}
        type="search"
        role="combobox"
        aria-label="Search the features"
        aria-expanded={lines.length > 0}
        aria-controls={id}
        aria-activedescendant={items.some(({ index }) => index === active) ? `${id}-${active}` : undefined}
        placeholder={`Search ${plural(all.length, "feature")}`}
        onKeyDown={onKeyDown}
        onChange={({ target }) => {
          search(target.value);
          point(1);
          virtual.scrollToOffset(0);
        }}
      />
      {lines.length === 0 && (
        <p role="status" className="muted">
          No feature fits. Try fewer words.
        </p>
      )}
      <div
        ref={scroller}
        id={id}
        className={styles.lines}
        role="listbox"
        aria-label="Features"
        aria-multiselectable
        tabIndex={-1}
        hidden={lines.length === 0}
      >
        <div style={{ height: virtual.getTotalSize() }}>
          {items.map(({ index, start }) => {
            const { label, aside, title, isProcess, names } = lines[index] as Line;
            const count = names.filter((each) => picked.has(each)).length;
            const Box = count === names.length ? SquareCheck : count > 0 ? SquareMinus : Square;
            return (
              <div
                key={index}
                id={`${id}-${index}`}
                role="option"
                aria-selected={count === names.length}
                aria-posinset={index + 1}
                aria-setsize={lines.length}
                data-process={isProcess}
                data-active={index === active}
                title={title}
                style={{ top: start, height: LINE_HEIGHT }}
                onClick={() => {
                  point(index);
                  chosen.toggle(names);
                }}
              >
                <Box aria-hidden size={16} />
                <span className="truncate">{label}</span> <span className="truncate muted small">{aside}</span>
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}
