import { useCluster, whatIsMissing } from "./trino-cluster.ts";

/** One cluster for the whole project. Without Trino its tests skip, except in CI. */
export default async function setup({ provide }) {
  const missing = whatIsMissing();
  if (missing) {
    if (process.env.CI) throw new Error(`The project "long-trino" ${missing}.`);
    console.warn(`Skipping the project "long-trino", which ${missing}.`);
    provide("trinoMissing", missing);
    return undefined;
  }
  const { url, postgresUrl, remove } = await useCluster();
  provide("trino", { url, postgresUrl });
  return remove;
}
