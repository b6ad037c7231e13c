import { type ReactNode, Suspense } from "react";
import { useLocation } from "react-router";
import { hasCode } from "../api/client.ts";
import { useInfo } from "../api/hooks.ts";
import { Skeleton } from "../ui/loaded.tsx";
import { PageGuard } from "./page-guard.tsx";
import { Pages } from "./routes.tsx";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";

export function App(): ReactNode {
  const info = useInfo();
  const { pathname } = useLocation();
  if (hasCode(info.error, "UNAUTHENTICATED") || hasCode(info.error, "ACCESS_DENIED")) {
    return <SignIn refusal={info.error.message} />;
  }
  return (
    <Shell>
      {/* A page keeps no state from that of another object. */}
      <PageGuard key={pathname}>
        <Suspense fallback={<Skeleton />}>{info.isFetched ? <Pages /> : <Skeleton />}</Suspense>
      </PageGuard>
    </Shell>
  );
}
