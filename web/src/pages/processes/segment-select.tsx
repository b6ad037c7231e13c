import type { ReactNode } from "react";
import { type Segment, type SegmentChoice, spellValues } from "./model.ts";

interface SegmentSelectProps {
  readonly segments: readonly Segment[];
  readonly value: SegmentChoice | undefined;
  readonly onChange: (segment: SegmentChoice | undefined) => void;
}

export function SegmentSelect({ segments, value, onChange }: SegmentSelectProps): ReactNode {
  if (segments.length === 0) return null;
  return (
    <select
      aria-label="Segment"
      value={segments.findIndex((segment) => JSON.stringify(segment) === JSON.stringify(value))}
      onChange={({ target }) => onChange(segments[Number(target.value)] as SegmentChoice | undefined)}
    >
      <option value={-1}>All segments</option>
      {segments.map((segment, index) => (
        <option key={index} value={index}>
          {spellValues(segment)}
        </option>
      ))}
    </select>
  );
}
