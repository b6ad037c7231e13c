import type { ReactNode } from "react";
import { formatAgo, formatInstant } from "./format.ts";

interface TimeProps {
  readonly at: string;
  /** As "3 minutes ago": for when something happened, not for the instant that data is about. */
  readonly ago?: boolean;
}

export function Time({ at, ago = false }: TimeProps): ReactNode {
  return (
    <time dateTime={at} title={`${formatInstant(at)} UTC`}>
      {ago ? formatAgo(at) : formatInstant(at)}
    </time>
  );
}
