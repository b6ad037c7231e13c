import type { ReactNode } from "react";
import { EVERYTHING, type Read } from "../api/hooks.ts";
import { Card } from "./card.tsx";
import { formatNumber } from "./format.ts";
import { Loaded } from "./loaded.tsx";
import { Notice, Warnings } from "./notice.tsx";
import { Page } from "./page.tsx";

interface Listing {
  readonly warnings?: string[] | undefined;
  readonly nextOffset?: number | undefined;
}

interface LongListPageProps<Data, Row> {
  readonly title: string;
  readonly summary: string;
  readonly read: Read<Data>;
  readonly rowsOf: (data: Data) => readonly Row[];
  readonly empty: ReactNode;
  readonly actions?: ReactNode;
  readonly children: (rows: readonly Row[]) => ReactNode;
}

/** The frame of a list that fills the window and, unlike a `ListPage`, brings its own filters and table. */
export function LongListPage<Data extends Listing, Row>(props: LongListPageProps<Data, Row>): ReactNode {
  const { read, rowsOf, empty, children, ...heading } = props;
  return (
    <Page {...heading} fill>
      <Loaded read={read} lines={8}>
        {(data) => (
          <>
            <Warnings warnings={data.warnings} />
            {data.nextOffset !== undefined && (
              <Notice>These are the first {formatNumber(EVERYTHING.limit)}. Search finds the others.</Notice>
            )}
            {rowsOf(data).length > 0 ? (
              children(rowsOf(data))
            ) : (
              <div>
                <Card flush>{empty}</Card>
              </div>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
