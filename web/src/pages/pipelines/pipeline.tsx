import type { ReactNode } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { DocsCard } from "../../ui/docs-card.tsx";
import { Facts } from "../../ui/facts.tsx";
import { plural } from "../../ui/format.ts";
import { LineageLink } from "../../ui/lineage-link.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Notice, Warnings } from "../../ui/notice.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Page } from "../../ui/page.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { Time } from "../../ui/time.tsx";
import { useName, useParam } from "../../ui/use-param.ts";
import { Query } from "./query.tsx";
import { Sankey } from "./sankey.tsx";
import { Steps } from "./steps.tsx";
import { Fitted, Outputs, Versions } from "./tables.tsx";
import { originInWords, type Pipeline } from "./words.ts";

function Overview({ pipeline }: { readonly pipeline: Pipeline }): ReactNode {
  const { fittedOn, definedAt, author, usedBy } = pipeline;
  const users = usedBy.map(({ kind, name }) => <ObjectLink key={`${kind} ${name}`} kind={kind} name={name} />);
  return (
    <>
      <Sankey pipeline={pipeline} />
      <div className="columns">
        <Steps pipeline={pipeline} />
        <div className="stack">
          <DocsCard kind="pipeline" subject={pipeline} />
          <Card title="This version">
            <Facts
              facts={{
                "Fitted on": originInWords(pipeline) || undefined,
                "Rows known from": fittedOn?.knownFrom && <Time at={fittedOn.knownFrom} />,
                Fitted: <Time at={definedAt} ago />,
                Author: author,
                "Used by": users.length > 0 ? <div className="row">{users}</div> : "Nothing yet",
              }}
            />
          </Card>
        </div>
      </div>
    </>
  );
}

export default function PipelinePage(): ReactNode {
  const name = useName();
  const [version, setVersion] = useParam("version");
  const read = useRead("prep.show", { name, version: Number(version) || undefined, ...EVERYTHING });
  const { data } = read;
  const size = data && `${plural(data.inputs.length, "input")}, ${plural(data.total, "output")}.`;
  return (
    <Page
      title={data?.name ?? name}
      parent={{ to: "/pipelines", label: "Pipelines" }}
      badges={data && <Badge>version {data.version}</Badge>}
      summary={size}
      actions={<LineageLink name={name} />}
    >
      <Loaded read={read}>
        {(pipeline) => (
          <>
            <Warnings warnings={pipeline.warnings} />
            {pipeline.versions.some((one) => one.version > pipeline.version) && (
              <Notice action={<Button onClick={() => setVersion(undefined)}>Show the latest</Button>}>
                This is an earlier version.
              </Notice>
            )}
            <Tabs
              label="Pipeline"
              tabs={[
                { id: "overview", label: "Overview", content: <Overview pipeline={pipeline} /> },
                { id: "outputs", label: "Outputs", count: pipeline.total, content: <Outputs pipeline={pipeline} /> },
                { id: "fitted", label: "Fitted values", content: <Fitted pipeline={pipeline} /> },
                { id: "sql", label: "SQL", content: <Query pipeline={pipeline} /> },
                {
                  id: "versions",
                  label: "Versions",
                  count: pipeline.versions.length,
                  content: <Versions pipeline={pipeline} />,
                },
              ]}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}
