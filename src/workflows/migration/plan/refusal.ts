import { AlmanacError } from "../../../kernel/errors.ts";

export function refusal(message: string): AlmanacError {
  return new AlmanacError("NOT_MIGRATABLE", message);
}
