import { ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { useWrite } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { plural } from "../../ui/format.ts";
import { Failure, Notice } from "../../ui/notice.tsx";
import { DownloadButtons, type RowsCall, useDownload } from "./download.tsx";

function Outcome({ rowCount, kept }: Output<"dataset.reproduce">): ReactNode {
  const intact = kept?.state === "intact";
  return (
    <Notice tone={intact ? "good" : "warn"}>
      The store still gives the same {plural(rowCount, "row")}.{" "}
      {intact ? "The table holds them too." : `The table may not: ${kept?.reason ?? "it is missing"}.`}
    </Notice>
  );
}

/** A training set is rebuilt from its receipt, with the store as it was known then. */
export function Reproduce({ name }: { readonly name: string }): ReactNode {
  const verify = useWrite("dataset.reproduce");
  const download = useDownload<RowsCall>();
  const input = { receipt: name };
  return (
    <Card title="Rebuild from the receipt" note="Reads the store as it was known then, and changes nothing">
      <div className="row">
        <Button icon={ShieldCheck} busy={verify.pending} onClick={() => verify.run(input)}>
          Verify
        </Button>
        <span className="muted">or download the rebuilt rows:</span>
        <DownloadButtons download={download} call={{ operation: "dataset.reproduce", input, stem: name }} />
      </div>
      <Failure error={verify.error ?? download.error} />
      {verify.result && <Outcome {...verify.result} />}
    </Card>
  );
}
