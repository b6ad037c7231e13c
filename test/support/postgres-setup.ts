import { findBinaries, NO_BINARIES, startServer } from "./postgres-server.ts";

/** Starts one server for the whole project. Without PostgreSQL its tests skip, except in CI. */
export default async function setup({ provide }) {
  const binaries = findBinaries();
  if (!binaries) {
    if (process.env.CI) throw new Error(`The project "postgres" ${NO_BINARIES}.`);
    console.warn(`Skipping the project "postgres", which ${NO_BINARIES}.`);
    return undefined;
  }
  const { port, remove } = await startServer(binaries);
  provide("postgres", { binaries, port });
  return remove;
}
