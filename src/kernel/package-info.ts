import { createRequire } from "node:module";
import { dirname } from "node:path";

const require = createRequire(import.meta.url);

/** Found through the package's own name, so it is the same from the source and from the bundle. */
export const packageRoot: string = dirname(require.resolve("almanac-store/package.json"));
export const packageVersion: string = (require("almanac-store/package.json") as { version: string }).version;
