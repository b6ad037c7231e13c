import { operations } from "../app.ts";
import { describeServed, type Served } from "./served.ts";

/** The build replaces this module by its value, so that the tool list loads no operation. Export only plain JSON. */
export const descriptions: readonly Served[] = describeServed(operations);
