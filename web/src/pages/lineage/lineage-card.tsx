import { Network } from "lucide-react";
import { lazy, type ReactNode, Suspense } from "react";
import { withQuery } from "../../app/paths.ts";
import { LinkButton } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { Skeleton } from "../../ui/loaded.tsx";

const SmallGraph = lazy(() => import("./small-graph.tsx"));

/** The lineage of an object or a feature, for its own page. The page does not wait for the graph's code. */
export function LineageCard({ name }: { readonly name: string }): ReactNode {
  const explore = (
    <LinkButton to={withQuery("/lineage", { focus: name })} icon={Network}>
      Explore
    </LinkButton>
  );
  return (
    <Card title="Lineage" actions={explore} flush>
      <Suspense fallback={<Skeleton />}>
        <SmallGraph name={name} />
      </Suspense>
    </Card>
  );
}
