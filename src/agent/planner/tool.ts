/** Something that the model can call. What it returns is data for the model, and grounds for the names in its answer. */
export interface Tool {
  readonly name: string;
  readonly description: string;
  /** A JSON schema of its input. */
  readonly parameters: Record<string, unknown>;
  /** @throws {AlmanacError} With a message fit to send to the model. */
  readonly call: (input: Record<string, unknown>) => Promise<unknown>;
}
