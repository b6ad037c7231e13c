import { Square } from "lucide-react";
import type { ReactNode } from "react";
import type { Progress as Reported } from "../api/types.ts";
import { Button } from "./button.tsx";
import { formatNumber } from "./format.ts";
import styles from "./progress.module.css";

interface ProgressProps {
  readonly label: string;
  readonly progress: Reported | undefined;
  readonly onStop?: () => void;
}

export function Progress({ label, progress, onStop }: ProgressProps): ReactNode {
  const { done = 0, total = 0, message = label } = progress ?? {};
  return (
    <div className={styles.progress}>
      <div>
        <span className="truncate">{message}</span>
        {total > 0 && <span className="muted number">{`${formatNumber(done)} of ${formatNumber(total)}`}</span>}
        <progress aria-label={label} {...(total > 0 && { value: done, max: total })} />
      </div>
      {onStop && (
        <Button icon={Square} onClick={onStop}>
          Stop
        </Button>
      )}
    </div>
  );
}
