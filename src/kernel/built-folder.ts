import { fileURLToPath } from "node:url";

/** `dist`, seen from the chunk that this ends up in. Tests, which run the source, replace this module. */
export const builtFolder: string = fileURLToPath(new URL("..", import.meta.url));
