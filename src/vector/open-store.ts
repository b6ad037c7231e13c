import type { Settings } from "../kernel/settings-table.ts";
import type { WorkingState } from "../kernel/working-state.ts";
import { ChromaApi } from "./chroma-api.ts";
import type { VectorStore } from "./vector-store.ts";
import { VectorsInChroma } from "./vectors-in-chroma.ts";
import { VectorsInState } from "./vectors-in-state.ts";

/** Where the store at `location` keeps one model's vectors. */
export function vectorStoreOf(settings: Settings, location: string, state: WorkingState, model: string): VectorStore {
  return settings.vectorIndex === "chroma"
    ? new VectorsInChroma(new ChromaApi(settings), `${location} ${settings.schema}`, model)
    : new VectorsInState(state, model);
}
