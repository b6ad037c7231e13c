import { inject } from "vitest";

/** Stands in for src/kernel/built-folder.ts: packages and the web app come from this test run's build. */
export const builtFolder = inject("dist");
