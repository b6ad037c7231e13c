import { type ReactNode, useState } from "react";
import { Link } from "react-router";
import { useRead } from "../../api/hooks.ts";
import { withQuery } from "../../app/paths.ts";
import { Button } from "../../ui/button.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Time } from "../../ui/time.tsx";
import styles from "./chat.module.css";

const AT_A_TIME = 30;

export function Threads({ open, onPick }: { readonly open: string; readonly onPick?: () => void }): ReactNode {
  const [limit, setLimit] = useState(AT_A_TIME);
  return (
    <Loaded read={useRead("thread.list", { limit }, { keepPrevious: true })}>
      {({ threads, total, warnings }) => (
        <>
          {total === 0 && <p className="muted small">{warnings?.[0] ?? "Your chats will be listed here."}</p>}
          <ul className={styles.threads}>
            {threads.map(({ thread, title, usedAt }) => (
              <li key={thread}>
                <Link
                  to={withQuery("/chat", { thread })}
                  aria-current={thread === open ? "page" : undefined}
                  onClick={onPick}
                >
                  <span className="truncate" title={title}>
                    {title}
                  </span>
                  <span className="muted small">
                    <Time at={usedAt} ago />
                  </span>
                </Link>
              </li>
            ))}
          </ul>
          {total > threads.length && (
            <Button look="quiet" onClick={() => setLimit(limit + AT_A_TIME)}>
              Show older
            </Button>
          )}
        </>
      )}
    </Loaded>
  );
}
