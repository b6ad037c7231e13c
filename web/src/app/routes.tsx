import { type ComponentType, lazy, type ReactNode } from "react";
import { Link, Route, Routes } from "react-router";
import { Empty } from "../ui/empty.tsx";
import { Page } from "../ui/page.tsx";

/** Each page is loaded when it is first opened. */
const PAGES: readonly (readonly [path: string, page: ComponentType])[] = [
  ["/", lazy(() => import("../pages/home/home.tsx"))],

  // Features
  ["/features", lazy(() => import("../pages/features/feature-list.tsx"))],
  ["/features/:name", lazy(() => import("../pages/features/feature-page.tsx"))],

  // Processes
  ["/processes", lazy(() => import("../pages/processes/list.tsx"))],
  ["/processes/:name", lazy(() => import("../pages/processes/process.tsx"))],
  ["/runs/:id", lazy(() => import("../pages/processes/run.tsx"))],

  // Lineage and pipelines
  ["/lineage", lazy(() => import("../pages/lineage/lineage.tsx"))],
  ["/pipelines", lazy(() => import("../pages/pipelines/pipelines.tsx"))],
  ["/pipelines/:name", lazy(() => import("../pages/pipelines/pipeline.tsx"))],

  // Datasets
  ["/build", lazy(() => import("../pages/builder/builder.tsx"))],
  ["/datasets", lazy(() => import("../pages/datasets/datasets.tsx"))],
  ["/datasets/:name", lazy(() => import("../pages/datasets/dataset.tsx"))],

  // The catalog and its upkeep
  ["/sources", lazy(() => import("../pages/catalog/sources.tsx"))],
  ["/sources/:name", lazy(() => import("../pages/catalog/source.tsx"))],
  ["/entities", lazy(() => import("../pages/catalog/entities.tsx"))],
  ["/entities/:name", lazy(() => import("../pages/catalog/entity.tsx"))],
  ["/calendars/:name", lazy(() => import("../pages/catalog/calendar.tsx"))],
  ["/segments/:name", lazy(() => import("../pages/catalog/segments.tsx"))],
  ["/ingestion", lazy(() => import("../pages/ingestion/jobs.tsx"))],
  ["/ingestion/:name", lazy(() => import("../pages/ingestion/job.tsx"))],
  ["/doctor", lazy(() => import("../pages/doctor/doctor.tsx"))],

  // Chat
  ["/chat", lazy(() => import("../pages/chat/chat.tsx"))],
];

function NoSuchPage(): ReactNode {
  return (
    <Page title="No such page">
      <Empty title="Nothing is at this address">
        Search for what you were after, or go to the <Link to="/">home page</Link>.
      </Empty>
    </Page>
  );
}

export function Pages(): ReactNode {
  return (
    <Routes>
      {PAGES.map(([path, page]) => (
        <Route key={path} path={path} Component={page} />
      ))}
      <Route path="*" Component={NoSuchPage} />
    </Routes>
  );
}
