import { skillList, skillShow } from "./browse.ts";
import { skillExport, skillInstall } from "./copy.ts";

export const skillOperations = [skillList, skillShow, skillInstall, skillExport] as const;
