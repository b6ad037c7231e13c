import { CircleCheck, CircleMinus, CircleX, RotateCw, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { groupBy } from "../../../../src/kernel/collections.ts";
import { useAccess, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { plural } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Notice } from "../../ui/notice.tsx";
import { Page } from "../../ui/page.tsx";
import { useParam } from "../../ui/use-param.ts";
import { placeOf } from "./checks.ts";
import styles from "./doctor.module.css";

type Result = Output<"doctor">["checks"][number];

const LOOKS = {
  failed: { tone: "bad", Icon: CircleX },
  warning: { tone: "warn", Icon: TriangleAlert },
  ok: { tone: "good", Icon: CircleCheck },
  skipped: { tone: "plain", Icon: CircleMinus },
} as const;

function Check({ check, subject, status, message, fix }: Result): ReactNode {
  const { tone, Icon } = LOOKS[status];
  return (
    <li data-tone={tone}>
      <Icon aria-hidden size={16} />
      <div>
        <strong>{placeOf(check)[1]}</strong> {subject && <span className="mono">{subject}</span>}
        <p className="muted">{message}</p>
        {fix && (
          <p className={styles.fix}>
            <strong>Fix:</strong> {fix}
          </p>
        )}
      </div>
      <Badge tone={tone}>{status}</Badge>
    </li>
  );
}

function Verdict({ checks }: { readonly checks: readonly Result[] }): ReactNode {
  const count = (wanted: Result["status"]): number => checks.filter(({ status }) => status === wanted).length;
  const [failed, warned] = [count("failed"), count("warning")];
  const rest = `${count("ok")} passed, and ${count("skipped")} did not run.`;
  if (failed > 0)
    return (
      <Notice tone="bad">{`${plural(failed, "check")} failed${warned > 0 ? `, and ${warned} gave a warning` : ""}. ${rest}`}</Notice>
    );
  if (warned > 0)
    return <Notice tone="warn">{`${plural(warned, "check")} gave a warning, and none failed. ${rest}`}</Notice>;
  return <Notice tone="good">{`No check found a fault. ${rest}`}</Notice>;
}

export default function Doctor(): ReactNode {
  const [offline, setOffline] = useParam("offline");
  const read = useRead("doctor", { offline: offline !== "" }, { costly: true });
  const access = useAccess();
  const actions = (
    <>
      <label className="row">
        <input
          type="checkbox"
          defaultChecked={offline !== ""}
          onChange={({ target }) => setOffline(target.checked ? "1" : undefined)}
        />
        No network calls
      </label>
      <Button icon={RotateCw} busy={read.isFetching} onClick={() => void read.refetch()}>
        Run again
      </Button>
    </>
  );
  const ran = read.data && ` Last run at ${new Date(read.dataUpdatedAt).toISOString().slice(11, 19)} UTC.`;
  return (
    <Page
      title="Doctor"
      summary={<>Checks the settings, the store, the models and the servers.{ran}</>}
      actions={actions}
    >
      <Loaded read={read} lines={8}>
        {({ checks }) => (
          <>
            <Verdict checks={checks} />
            {access !== "admin" && (
              <Notice>
                Whether each check passed is shown. What it found, and how to fix that, is hidden at {access} access,
                since it can name paths and hosts. To see it, run <code>almanac doctor</code> on the server, or start it
                with <code>--access admin</code>.
              </Notice>
            )}
            <div className="columns">
              {[...groupBy(checks, ({ check }) => placeOf(check)[0])].map(([group, results]) => (
                <Card key={group} title={group} flush>
                  <ul className={styles.checks}>
                    {results.map((result, index) => (
                      <Check key={index} {...result} />
                    ))}
                  </ul>
                </Card>
              ))}
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
