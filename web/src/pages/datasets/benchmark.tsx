import { Download, Gauge } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { headlineOf, type PhaseTable, tablesOf } from "../../../../src/core/benchmark/wording.ts";
import { saveAs } from "../../api/files.ts";
import { useWrite } from "../../api/hooks.ts";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Failure, Notice, Warnings } from "../../ui/notice.tsx";
import { Progress } from "../../ui/progress.tsx";
import { useParam } from "../../ui/use-param.ts";

const BUDGETS = ["10", "30", "120"];
const ON_A_PHONE = new Set(["case", "from", "median"]);

function PhaseCard({ title, text, columns, rows }: PhaseTable): ReactNode {
  const shown = columns.map(
    (name, index): TableColumn<readonly string[]> => ({
      label: /^p\d/.test(name) ? name : name.charAt(0).toUpperCase() + name.slice(1),
      cell: (row) => row[index],
      ...(index > 0 && { numeric: true, width: 96 }),
      ...(!ON_A_PHONE.has(name) && { optional: true }),
    }),
  );
  return (
    <Card title={title}>
      <div className="stack tight">
        <p className="muted small">{text}</p>
        <DataTable label={title} columns={shown} rows={rows} />
      </div>
    </Card>
  );
}

export function DatasetBenchmark({ name }: { readonly name: string }): ReactNode {
  const [seconds, setSeconds] = useParam("budget", "30");
  const { run, cancel, pending, progress, result, error } = useWrite("dataset.benchmark");
  // It is no job, so after the tab has been left nobody could see or stop it.
  const stop = useRef(cancel);
  useEffect(() => stop.current, []);
  const headline = result && headlineOf(result);
  return (
    <>
      <Card title="Benchmark">
        <div className="stack">
          <p className="muted">
            Times look-ups of this dataset's features, with keys sampled from the store. It changes nothing, but keeps
            the database busy while it runs. The report has charts, and holds no keys or values.
          </p>
          <div className="row">
            <Button
              look="primary"
              icon={Gauge}
              busy={pending}
              onClick={() => run({ name, budget: `${seconds} seconds`, html: true })}
            >
              Run benchmark
            </Button>
            <select aria-label="Time to spend" value={seconds} onChange={(event) => setSeconds(event.target.value)}>
              {[...new Set([...BUDGETS, seconds])].map((budget) => (
                <option key={budget} value={budget}>{`Up to ${budget} seconds`}</option>
              ))}
            </select>
            {result && (
              <Button
                icon={Download}
                onClick={() => saveAs(`${name}-benchmark.html`, new Blob([result.html ?? ""], { type: "text/html" }))}
              >
                Download report
              </Button>
            )}
          </div>
          {pending && <Progress label="Starting" progress={progress} onStop={cancel} />}
        </div>
      </Card>
      <Failure error={error} />
      {headline && <Notice>{headline}</Notice>}
      <Warnings warnings={result?.warnings} />
      {result && tablesOf(result).map((table) => <PhaseCard key={table.phase} {...table} />)}
    </>
  );
}
