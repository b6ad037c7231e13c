import { skipToken, useQuery } from "@tanstack/react-query";
import { ChartSpline, ReceiptText, Save, Table2 } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { useSearchParams } from "react-router";
import { uniqueBy } from "../../../../src/kernel/collections.ts";
import { fold } from "../../../../src/kernel/text.ts";
import { callWithFile } from "../../api/files.ts";
import { EVERYTHING, type Read, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { Empty } from "../../ui/empty.tsx";
import { formatNumber, plural } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Failure, Notice } from "../../ui/notice.tsx";
import { Page } from "../../ui/page.tsx";
import { RowsTable } from "../../ui/rows-table.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { type Download, DownloadButtons, useDownload } from "../datasets/download.tsx";
import { ReceiptCard, SaveReceipt } from "../datasets/receipt.tsx";
import styles from "./builder.module.css";
import { ChosenList } from "./chosen-list.tsx";
import { CodeTab } from "./code-tab.tsx";
import { type Chosen, type Feature, useChosen } from "./features.ts";
import { KindChoice, Options, ViewTime } from "./options.tsx";
import { Picker } from "./picker.tsx";
import { COSTLY, Preview, usePreview } from "./preview.tsx";
import { keyOf, kindOf, type Recipe, recipeOf, type SpineInput, spineOf } from "./recipe.ts";
import { SaveDialog } from "./save.tsx";
import { Spine, useSpineFile } from "./spine.tsx";

type Peek = Output<"dataset.peek">;

function usePeek(input: SpineInput | undefined, file: File | undefined): Read<Peek> {
  return useQuery<Peek>({
    ...COSTLY,
    queryKey: ["peek", keyOf({ input, file })],
    queryFn: input ? ({ signal }) => callWithFile("dataset.peek", input, { file, signal }) : skipToken,
  });
}

function Features({ all, chosen }: { readonly all: readonly Feature[]; readonly chosen: Chosen }): ReactNode {
  const { names, remove } = chosen;
  if (all.length === 0) {
    return (
      <Card>
        <Empty icon={ChartSpline} title="No features yet" command="almanac process define --help">
          Datasets are built from the features of this store's processes.
        </Empty>
      </Card>
    );
  }
  const clear = (
    <Button look="quiet" onClick={() => remove(names)}>
      Clear
    </Button>
  );
  return (
    <Card
      title="Features"
      note={names.length > 0 && `${formatNumber(names.length)} chosen`}
      actions={names.length > 0 && clear}
    >
      <Picker all={all} chosen={chosen} />
      <ChosenList chosen={chosen} />
    </Card>
  );
}

function Unfinished({ step, spine }: { readonly step: string; readonly spine: Peek | undefined }): ReactNode {
  return (
    <>
      <Card>
        <Empty icon={Table2} title={step}>
          The first rows show here as you choose, with how many of them each process covers.
        </Empty>
      </Card>
      {spine && (
        <Card flush title="The spine" note="Its first rows">
          <RowsTable label="The spine's first rows" columns={spine.columns} rows={spine.rows} />
        </Card>
      )}
    </>
  );
}

function Result({ recipe, download }: { readonly recipe: Recipe; readonly download: Download<Recipe> }): ReactNode {
  const preview = usePreview(recipe);
  const done = download.done && keyOf(download.done.call) === keyOf(recipe) ? download.done : undefined;
  const report = done?.report ?? (preview.isPlaceholderData ? undefined : preview.data);
  const receipt = report && "receipt" in report ? report.receipt : undefined;
  const of = done?.name ?? `${recipe.stem}.parquet`;
  const receiptTab = {
    id: "receipt",
    label: "Receipt",
    content: receipt ? (
      <ReceiptCard receipt={receipt} of={of} />
    ) : (
      <Card>
        <Empty icon={ReceiptText} title="The receipt comes with the rows">
          Download or save the training set. Its receipt records what it was made from, so that it can be built again.
        </Empty>
      </Card>
    ),
  };
  return (
    <>
      {done && (
        <Notice tone="good" action={receipt && <SaveReceipt receipt={receipt} of={of} />}>
          Downloaded {plural(done.report.rowCount, "row")} as {done.name}.
        </Notice>
      )}
      <Tabs
        label="The result"
        tabs={[
          { id: "preview", label: "Preview", content: <Preview recipe={recipe} preview={preview} /> },
          ...(recipe.kind === "join" ? [receiptTab] : []),
          { id: "code", label: "Code", content: <CodeTab recipe={recipe} /> },
        ]}
      />
    </>
  );
}

export default function Builder(): ReactNode {
  const [query] = useSearchParams();
  const list = useRead("feature.list", EVERYTHING);
  // Values are never joined across stores.
  const all = useMemo(() => list.data?.features.filter(({ store }) => store === undefined) ?? [], [list.data]);
  const chosen = useChosen(all);
  const keys = uniqueBy(
    chosen.features.flatMap(({ entity }) => entity),
    fold,
  );
  const kind = kindOf(query);
  const [file, onFile] = useSpineFile();
  const peek = usePeek(kind === "join" ? spineOf(query, file) : undefined, file);
  const ingredients = { features: chosen.names, keys, file, columns: peek.data?.columns };
  const planned = recipeOf(query, ingredients);
  const recipe = list.data && typeof planned !== "string" ? planned : undefined;
  const download = useDownload<Recipe>();
  // The click that leaves a field also commits it, and may come before the page has drawn the new value.
  const start: Download<Recipe>["start"] = (_drawn, format) => {
    const latest = recipeOf(new URLSearchParams(location.search), ingredients);
    if (typeof latest !== "string") download.start(latest, format);
  };
  const [saving, setSaving] = useState(false);
  return (
    <Page
      title="Build a dataset"
      summary="Put features side by side, each as it was at the time and never later."
      actions={
        <>
          <Button needs="write" icon={Save} disabled={!recipe} onClick={() => setSaving(true)}>
            Save in the store
          </Button>
          <DownloadButtons download={{ ...download, start }} call={recipe} />
        </>
      }
    >
      <Failure error={download.error} />
      <Loaded read={list} lines={8}>
        {() => (
          <div className={styles.layout}>
            <div className="stack">
              <Features all={all} chosen={chosen} />
              <Card title="Rows and time">
                <KindChoice kind={kind} />
                {kind === "join" ? (
                  <Spine file={file} onFile={onFile} keys={keys} peek={peek} />
                ) : (
                  <ViewTime kind={kind} />
                )}
                <Options kind={kind} />
              </Card>
            </div>
            <div className="stack">
              {typeof planned === "string" ? (
                <Unfinished
                  step={peek.isLoading ? "Reading the spine…" : peek.error ? "The spine cannot be read yet" : planned}
                  spine={peek.data}
                />
              ) : (
                <Result recipe={planned} download={download} />
              )}
            </div>
          </div>
        )}
      </Loaded>
      {saving && recipe && <SaveDialog recipe={recipe} onClose={() => setSaving(false)} />}
    </Page>
  );
}
