import { MessageSquare, Table2 } from "lucide-react";
import { lazy, type ReactNode, Suspense } from "react";
import { useRead } from "../../api/hooks.ts";
import { withQuery } from "../../app/paths.ts";
import { Badge } from "../../ui/badge.tsx";
import { LinkButton } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { Code } from "../../ui/code.tsx";
import { DocsCard } from "../../ui/docs-card.tsx";
import { LineageLink } from "../../ui/lineage-link.tsx";
import { Loaded, Skeleton } from "../../ui/loaded.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Page } from "../../ui/page.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { useName } from "../../ui/use-param.ts";
import { LineageCard } from "../lineage/lineage-card.tsx";
import { Details, Freshness, UsedBy } from "./about.tsx";
import styles from "./features.module.css";
import { ExampleKeys } from "./key-form.tsx";
import { LookUp } from "./look-up.tsx";
import { NotRun } from "./not-run.tsx";
import type { Feature } from "./types.ts";

// The chart library is larger than the rest of the page.
const Statistics = lazy(() => import("./statistics.tsx"));

function Overview({ feature }: { readonly feature: Feature }): ReactNode {
  const hasRun = feature.instants > 0;
  return (
    <div className={styles.overview}>
      <div className="stack">
        <DocsCard kind="feature" subject={feature} />
        <Suspense fallback={<Skeleton lines={6} />}>
          {hasRun ? <Statistics feature={feature} /> : <NotRun feature={feature} />}
        </Suspense>
      </div>
      <div className="stack">
        <Details feature={feature} />
        <Freshness feature={feature} />
        {hasRun && (
          <Card title="Follow one entity">
            <ExampleKeys feature={feature} />
          </Card>
        )}
        <UsedBy feature={feature} />
      </div>
    </div>
  );
}

function Sql({ feature: { process, version, sql } }: { readonly feature: Feature }): ReactNode {
  const note = (
    <>
      Version {version} of <ObjectLink bare kind="process" name={process} />. <code>$at</code> is the instant of each
      run.
    </>
  );
  return (
    <Card title="SQL" note={note}>
      <Code>{sql}</Code>
    </Card>
  );
}

function Actions({ name }: { readonly name: string }): ReactNode {
  return (
    <>
      <LineageLink name={name} />
      <LinkButton icon={MessageSquare} to={withQuery("/chat", { q: `How is ${name} computed?` })}>
        Ask
      </LinkButton>
      <LinkButton look="primary" icon={Table2} to={withQuery("/build", { feature: name })}>
        Use in a dataset
      </LinkButton>
    </>
  );
}

export default function FeaturePage(): ReactNode {
  const written = useName();
  const shown = useRead("feature.show", { name: written });
  const { data } = shown;
  return (
    <Page
      title={data?.name ?? written}
      parent={{ to: "/features", label: "Features" }}
      badges={data && <Badge>{data.type.toLowerCase()}</Badge>}
      actions={data && <Actions name={data.name} />}
    >
      <Loaded read={shown} lines={8}>
        {(feature) => (
          <Tabs
            key={feature.name}
            label="Views of the feature"
            tabs={[
              {
                id: "overview",
                label: "Overview",
                content: (
                  <>
                    <Overview feature={feature} />
                    <LineageCard name={feature.name} />
                  </>
                ),
              },
              {
                id: "look-up",
                label: "Look up",
                content: feature.instants > 0 ? <LookUp feature={feature} /> : <NotRun feature={feature} />,
              },
              { id: "sql", label: "SQL", content: <Sql feature={feature} /> },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}
