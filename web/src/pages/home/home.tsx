import type { ReactNode } from "react";
import { Link } from "react-router";
import { useInfo } from "../../api/hooks.ts";
import { Facts } from "../../ui/facts.tsx";
import { formatNumber } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Page } from "../../ui/page.tsx";
import { SearchBox } from "../../ui/search-box.tsx";
import { useParam } from "../../ui/use-param.ts";
import { Attention } from "./attention.tsx";
import { FirstSteps } from "./first-steps.tsx";
import { RecentRuns } from "./recent-runs.tsx";

const counted = (to: string, count: number): ReactNode => <Link to={to}>{formatNumber(count)}</Link>;

export default function Home(): ReactNode {
  const info = useInfo();
  const [query, setQuery] = useParam("q");
  return (
    <Page title="Home">
      <Loaded read={info}>
        {(store) => (
          <>
            {store.sources + store.processes > 0 && <SearchBox query={query} onQuery={setQuery} />}
            {store.runs === 0 && <FirstSteps store={store} />}
            {store.processes > 0 && (
              <>
                <Facts
                  look="tiles"
                  facts={{
                    Features: counted("/features", store.features),
                    Processes: counted("/processes", store.processes),
                    Sources: counted("/sources", store.sources),
                    Datasets: counted("/datasets", store.datasets),
                    Runs: formatNumber(store.runs),
                  }}
                />
                <Attention />
                <RecentRuns />
              </>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
