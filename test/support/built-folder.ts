import { inject } from "vitest";

/** Stands in for src/workflows/deploy/package/built-folder.ts: a package carries this test run's build. */
export const builtFolder = inject("dist");
