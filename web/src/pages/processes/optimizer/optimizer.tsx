import { Gauge, WandSparkles } from "lucide-react";
import type { ReactNode } from "react";
import { useRead, useWrite } from "../../../api/hooks.ts";
import { Badge } from "../../../ui/badge.tsx";
import { Button } from "../../../ui/button.tsx";
import { Empty } from "../../../ui/empty.tsx";
import { Loaded } from "../../../ui/loaded.tsx";
import { Failure } from "../../../ui/notice.tsx";
import { Progress } from "../../../ui/progress.tsx";
import { Time } from "../../../ui/time.tsx";
import { useParam } from "../../../ui/use-param.ts";
import type { Actions } from "../dialogs.tsx";
import type { Process } from "../model.ts";
import styles from "../processes.module.css";
import { ReportView } from "./report.tsx";

const GOALS = { optimize: "For speed", simplify: "For simplicity", explain: "The plan" };

export function Optimizer({ process, ...actions }: Actions & { readonly process: Process }): ReactNode {
  const listed = useRead("sql.reports", {});
  const reports = listed.data?.reports.filter((report) => report.process?.name === process.name) ?? [];
  const [asked, choose] = useParam("report");
  const id = asked || reports[0]?.id;
  const read = useRead("sql.report", id === undefined ? undefined : { id });
  const searches = [useWrite("sql.optimize"), useWrite("sql.simplify")] as const;
  const running = searches.find(({ pending }) => pending);
  const start = (search: (typeof searches)[number]): void => {
    for (const one of searches) one.reset();
    search.run({ process: process.name }, (report) => choose(report.id));
  };
  return (
    <>
      {running ? (
        <Progress label="Looking for a rewrite" progress={running.progress} onStop={running.cancel} />
      ) : (
        <div className="row">
          <Button icon={Gauge} onClick={() => start(searches[0])}>
            Look for a faster query
          </Button>
          <Button icon={WandSparkles} onClick={() => start(searches[1])}>
            Look for a simpler one
          </Button>
        </div>
      )}
      <Failure error={searches[0].error ?? searches[1].error} />
      <Loaded read={listed}>
        {() =>
          id === undefined ? (
            <Empty title="No report yet" icon={Gauge}>
              The optimizer reads the plan, tries rewrites against the original, and times them. Nothing changes until
              you accept one.
            </Empty>
          ) : (
            <div className={styles.split}>
              <div className={styles.choices} role="group" aria-label="Reports">
                {reports.map((report) => (
                  <button
                    key={report.id}
                    type="button"
                    aria-pressed={report.id === id}
                    onClick={() => choose(report.id)}
                  >
                    <span className="row">
                      <strong>{GOALS[report.goal]}</strong>
                      {report.verdict === "recommended" ? (
                        <Badge tone="good">rewrite found</Badge>
                      ) : (
                        <Badge>left alone</Badge>
                      )}
                    </span>
                    <span className="muted small">
                      Version {report.process?.version}, <Time at={report.madeAt} ago />
                    </span>
                  </button>
                ))}
              </div>
              <div className="stack">
                <Loaded read={read} lines={8}>
                  {(report) => <ReportView key={report.id} report={report} process={process} {...actions} />}
                </Loaded>
              </div>
            </div>
          )
        }
      </Loaded>
    </>
  );
}
