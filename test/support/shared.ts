import { existsSync } from "node:fs";
import { resolve } from "node:path";

/** A folder of public data that is not part of the repository. Without it the test skips, except in CI. */
export function sharedData(name, { skip }) {
  const folder = resolve(process.env.ALMANAC_TEST_DATA ?? "../shared/data", name);
  if (!existsSync(folder)) {
    if (process.env.CI) throw new Error(`The test data ${folder} is missing.`);
    skip(`needs the "${name}" data: set ALMANAC_TEST_DATA to the folder that holds it`);
  }
  return folder;
}
