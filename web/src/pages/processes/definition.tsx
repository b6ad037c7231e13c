import type { ReactNode } from "react";
import { Badge } from "../../ui/badge.tsx";
import { Card } from "../../ui/card.tsx";
import { Code } from "../../ui/code.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { DocsCard } from "../../ui/docs-card.tsx";
import { Facts } from "../../ui/facts.tsx";
import { formatInstant, formatValue } from "../../ui/format.ts";
import { ObjectLink } from "../../ui/object-link.tsx";
import { TypeName } from "../../ui/type-name.tsx";
import { type Process, spellCadence, spellValues } from "./model.ts";

type Feature = Process["features"][number];

function links(relatives: Process["inputs"]): ReactNode {
  return (
    relatives.length > 0 && (
      <span className="row">
        {relatives.map(({ kind, name }) => (
          <ObjectLink key={`${kind} ${name}`} kind={kind} name={name} />
        ))}
      </span>
    )
  );
}

function settingsOf(process: Process): Record<string, ReactNode> {
  const { entity, every, start, notBefore, lookbacks, metadata, absent, tags = [] } = process;
  const keys = entity.map(({ name, type, substitute }) =>
    substitute === undefined
      ? `${name} (${type.toLowerCase()})`
      : `${name} (${type.toLowerCase()}, ${formatValue(substitute)} for NULL)`,
  );
  return {
    Entity: keys.join(", "),
    Reads: links(process.inputs),
    "Used by": links(process.usedBy),
    Cadence: every === undefined ? "None: it runs when asked" : spellCadence(every),
    "Starts at": start && formatInstant(start),
    "Time zone": process.timeZone,
    Delay: process.delay,
    "Waits for": process.waitFor?.join(", "),
    "Looks back": process.lookback,
    "By source": lookbacks && spellValues(lookbacks),
    Incremental: process.incremental && "Each run covers one step",
    "Rows hold from": process.validTime,
    "Absent entities": absent === "keep" || process.validTime !== undefined ? "Keep their values" : "Lose their values",
    "Values expire after": process.ttl,
    "Empty runs": process.allowEmpty && "Allowed",
    "Never before": notBefore && formatInstant(notBefore),
    "Leaves out": process.exclude?.join(", "),
    "Primary index": process.primaryIndex?.join(", "),
    "Partitioned by": process.partitionBy,
    Owners: process.owners?.join(", "),
    Tags: tags.length > 0 && (
      <span className="row">
        {tags.map((tag) => (
          <Badge key={tag}>{tag}</Badge>
        ))}
      </span>
    ),
    Metadata: metadata && spellValues(metadata),
  };
}

export function Definition({ process }: { readonly process: Process }): ReactNode {
  const { name, features, setup = [], sql } = process;
  const columns: TableColumn<Feature>[] = [
    {
      label: "Name",
      cell: (feature) => (
        <ObjectLink kind="feature" name={`${name}.${feature.name}`} bare>
          {feature.name}
        </ObjectLink>
      ),
      width: 200,
    },
    { label: "Type", cell: ({ type }) => <TypeName type={type} />, width: 140 },
    {
      label: "Default",
      cell: (one) => one.default !== undefined && formatValue(one.default),
      width: 100,
      optional: true,
    },
    { label: "Description", cell: ({ description }) => description, optional: true },
  ];
  return (
    <>
      <div className="columns">
        <DocsCard kind="process" subject={process} />
        <Card title="Details">
          <Facts facts={settingsOf(process)} />
        </Card>
      </div>
      <Card title="Features" flush>
        <DataTable label="Features" rows={features} columns={columns} />
      </Card>
      <Card title="SQL" note={`Version ${process.version}`}>
        {[...setup, sql].map((statement, index) => (
          <Code key={index}>{statement}</Code>
        ))}
      </Card>
    </>
  );
}
