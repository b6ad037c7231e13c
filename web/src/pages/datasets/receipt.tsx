import { Download } from "lucide-react";
import type { ReactNode } from "react";
import type { Receipt } from "../../../../src/core/datasets/receipts/receipt.ts";
import { saveAs } from "../../api/files.ts";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { Code } from "../../ui/code.tsx";
import { Facts } from "../../ui/facts.tsx";
import { plural } from "../../ui/format.ts";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Time } from "../../ui/time.tsx";

interface ReceiptProps {
  readonly receipt: Receipt;
  /** The file or table that it is for. */
  readonly of: string;
}

/** Under the name by which dataset.reproduce finds it beside the rows. */
export function SaveReceipt({ receipt, of }: ReceiptProps): ReactNode {
  const save = (): void =>
    saveAs(`${of}.receipt.json`, new Blob([`${JSON.stringify(receipt, null, 2)}\n`], { type: "application/json" }));
  return (
    <Button icon={Download} onClick={save}>
      Download the receipt
    </Button>
  );
}

function Contents({ rowCount, columns, checksum }: Receipt["result"]): ReactNode {
  return (
    <>
      {plural(rowCount, "row")} of {plural(columns.length, "column")}, checksum <code>{checksum}</code>
    </>
  );
}

export function ReceiptCard({ receipt, of }: ReceiptProps): ReactNode {
  const { createdAt, knowledge, request, spine, result, prep, processes } = receipt;
  const keys = Object.entries(request.keys ?? {}).map(([key, column]) => `${key} from ${column}`);
  return (
    <Card
      title="Receipt"
      note="Builds the same rows after any correction"
      actions={<SaveReceipt receipt={receipt} of={of} />}
    >
      <Facts
        facts={{
          Made: <Time at={createdAt} />,
          Knows: knowledge.bySpine ? (
            "For each row, what was published by its own time"
          ) : (
            <>
              Every change up to <Time at={knowledge.at} />
            </>
          ),
          Rows: <Contents {...result} />,
          Spine: spine.from,
          "Spine's rows": <Contents {...spine} />,
          "Time column": request.time,
          Keys: keys.length > 0 && keys.join(", "),
          Pipeline: prep && (
            <>
              <ObjectLink kind="pipeline" name={prep.name} />, version {prep.version}
            </>
          ),
        }}
      />
      {processes.map(({ name, version, sql }) => (
        <details key={`${name} ${version}`}>
          <summary>
            The SQL of {name}, version {version}
          </summary>
          <Code>{sql}</Code>
        </details>
      ))}
    </Card>
  );
}
