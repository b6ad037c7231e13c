import { ChartSpline } from "lucide-react";
import type { ReactNode } from "react";
import { shellWord } from "../../../../src/kernel/text.ts";
import { Card } from "../../ui/card.tsx";
import { Empty } from "../../ui/empty.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import type { Feature } from "./types.ts";

export function NotRun({ feature: { process, store } }: { readonly feature: Feature }): ReactNode {
  const command = store === undefined ? `almanac process run ${shellWord(process)}` : undefined;
  return (
    <Card>
      <Empty title="No values yet" icon={ChartSpline} command={command}>
        They appear once <ObjectLink bare kind="process" name={process} /> has run.
      </Empty>
    </Card>
  );
}
