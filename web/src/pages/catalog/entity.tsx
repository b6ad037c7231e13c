import type { ReactNode } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { DocsCard } from "../../ui/docs-card.tsx";
import { Facts } from "../../ui/facts.tsx";
import { formatNumber } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Page } from "../../ui/page.tsx";
import { Time } from "../../ui/time.tsx";
import { TypeName } from "../../ui/type-name.tsx";
import { useName } from "../../ui/use-param.ts";
import { Relatives } from "./parts.tsx";

const COLUMNS: readonly TableColumn<Output<"feature.list">["features"][number]>[] = [
  { label: "Feature", cell: ({ name }) => <ObjectLink kind="feature" name={name} />, sortBy: ({ name }) => name },
  { label: "Description", cell: ({ description }) => description, optional: true },
  { label: "Type", cell: ({ type }) => <TypeName type={type} />, width: 150, optional: true },
  {
    label: "Computed to",
    cell: ({ lastRunAt }) => lastRunAt && <Time at={lastRunAt} />,
    width: 150,
    numeric: true,
    optional: true,
  },
];

function Features({ entity: { name, store } }: { readonly entity: Output<"entity.show"> }): ReactNode {
  const read = useRead("feature.list", { entity: name, ...EVERYTHING });
  // An attached store may have an entity of the same name, which has a page of its own.
  const rows = read.data?.features.filter((feature) => feature.store === store) ?? [];
  return <Loaded read={read}>{() => <DataTable label="Features" rows={rows} columns={COLUMNS} />}</Loaded>;
}

export default function EntityPage(): ReactNode {
  const name = useName();
  const read = useRead("entity.show", { name });
  return (
    <Page title={read.data?.name ?? name} parent={{ to: "/entities", label: "Entities" }}>
      <Loaded read={read}>
        {(entity) => (
          <>
            <div className="columns">
              <DocsCard kind="entity" subject={entity} />
              <Card title="Details">
                <Facts
                  facts={{
                    Keys: entity.keys.map((key) => (
                      <div key={key.name}>
                        {key.name} <TypeName type={key.type} />
                      </div>
                    )),
                    Domain: entity.domain,
                    Processes: (
                      <Relatives of={entity.processes.map((process) => ({ kind: "process", name: process }))} />
                    ),
                  }}
                />
              </Card>
            </div>
            <Card title="Features" note={formatNumber(entity.features.length)} flush>
              <Features entity={entity} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
