import { CalendarRange, Play, Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useRead } from "../../api/hooks.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { LineageLink } from "../../ui/lineage-link.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Page } from "../../ui/page.tsx";
import { type Tab, Tabs } from "../../ui/tabs.tsx";
import { useName } from "../../ui/use-param.ts";
import { Activity } from "./activity.tsx";
import { Definition } from "./definition.tsx";
import { type Actions, type Draft, DraftDialog } from "./dialogs.tsx";
import { isAttached, type Process } from "./model.ts";
import { Optimizer } from "./optimizer/optimizer.tsx";
import { Runs } from "./runs.tsx";
import { Versions } from "./versions.tsx";
import { useWork } from "./work.tsx";

function tabsOf(process: Process, actions: Actions): Tab[] {
  const parts = { process, ...actions };
  return [
    { id: "runs", label: "Runs", content: <Runs {...parts} /> },
    { id: "definition", label: "Definition", content: <Definition process={process} /> },
    { id: "versions", label: "Versions", count: process.versions.length, content: <Versions {...parts} /> },
    ...(isAttached(process) ? [] : [{ id: "optimizer", label: "Optimizer", content: <Optimizer {...parts} /> }]),
  ];
}

function Named({ name }: { readonly name: string }): ReactNode {
  const read = useRead("process.show", { name });
  const work = useWork();
  const [draft, open] = useState<Draft>();
  const process = read.data;
  const actions = process && (
    <>
      <LineageLink name={process.name} />
      {!isAttached(process) && (
        <>
          <Button icon={Undo2} disabled={work.pending} onClick={() => open({ kind: "undoRange" })}>
            Undo…
          </Button>
          <Button icon={CalendarRange} disabled={work.pending} onClick={() => open({ kind: "backfill" })}>
            Backfill…
          </Button>
          <Button look="primary" icon={Play} disabled={work.pending} onClick={() => open({ kind: "run" })}>
            Run…
          </Button>
        </>
      )}
    </>
  );
  return (
    <Page
      title={process?.name ?? name}
      parent={{ to: "/processes", label: "Processes" }}
      badges={process && <Badge>version {process.version}</Badge>}
      summary={process?.description?.split("\n")[0]}
      actions={actions}
    >
      <Activity work={work} name={process?.name ?? name} domain={process?.domain} />
      <Loaded read={read} lines={8}>
        {(known) => <Tabs label="Process" tabs={tabsOf(known, { open, work })} />}
      </Loaded>
      {process && draft && <DraftDialog draft={draft} process={process} work={work} onClose={() => open(undefined)} />}
    </Page>
  );
}

export default function ProcessPage(): ReactNode {
  const name = useName();
  return <Named key={name} name={name} />;
}
