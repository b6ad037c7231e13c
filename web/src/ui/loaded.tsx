import type { ReactNode } from "react";
import type { Read } from "../api/hooks.ts";
import { Button } from "./button.tsx";
import styles from "./loaded.module.css";
import { Notice } from "./notice.tsx";

export function Skeleton({ lines = 4 }: { readonly lines?: number }): ReactNode {
  return (
    <div role="status" aria-busy aria-label="Loading" className={styles.skeleton}>
      {Array.from({ length: lines }, (_, line) => (
        <span key={line} />
      ))}
    </div>
  );
}

interface LoadedProps<Data> {
  readonly read: Read<Data>;
  /** How many lines its placeholder has. */
  readonly lines?: number;
  readonly children: (data: Data) => ReactNode;
}

/** A read's answer, or that it is awaited, or why it failed. An answer that could not be renewed stays, under the failure. */
export function Loaded<Data>({ read, lines, children }: LoadedProps<Data>): ReactNode {
  const { data, error, isFetching } = read;
  const retry = (
    <Button busy={isFetching} onClick={() => void read.refetch()}>
      Try again
    </Button>
  );
  return (
    <>
      {error && (
        <Notice tone="bad" action={retry}>
          {error.message}
        </Notice>
      )}
      {data === undefined ? !error && <Skeleton lines={lines} /> : children(data)}
    </>
  );
}
