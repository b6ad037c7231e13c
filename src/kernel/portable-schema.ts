import type { JsonSchema } from "./describe.ts";

/**
 * The part of JSON Schema that every model provider takes; one tool with more can fail every request of a client.
 * It only guides the model: `invoke` checks a call against the operation's full schema.
 */
type PortableSchema = {
  type: string;
  description?: string;
  enum?: string[];
  items?: PortableSchema;
  properties?: Record<string, PortableSchema>;
  required?: string[];
};

export type ObjectSchema = PortableSchema & { type: "object"; properties: Record<string, PortableSchema> };

export function toInputSchema(schema: JsonSchema): ObjectSchema {
  return { properties: {}, ...toPortable(schema), type: "object" };
}

/**
 * The top-level fields that have one type. Clients do check results against it, so it is loose where a result can vary:
 * it requires nothing, allows other fields, and looks into no object.
 */
export function toOutputSchema({ properties = {} }: JsonSchema): ObjectSchema {
  const fields = Object.entries(properties).flatMap(([name, field]) => {
    const outline = outlineOf(field);
    return outline ? [[name, outline] as const] : [];
  });
  return { type: "object", properties: Object.fromEntries(fields) };
}

function outlineOf(schema: JsonSchema["items"]): PortableSchema | undefined {
  if (typeof schema !== "object" || Array.isArray(schema) || typeof schema.type !== "string") return undefined;
  if (schema.type !== "array") return { type: schema.type };
  const items = outlineOf(schema.items);
  return items && { type: "array", items };
}

function toPortable(source: JsonSchema | boolean | undefined): PortableSchema {
  const schema = oneForm(typeof source === "object" ? source : {});
  const { properties, required = [] } = schema;
  const type = typeOf(schema);
  const choices = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  const description = [
    schema.description,
    choices && type !== "string" && `One of ${choices.join(", ")}`,
    schema.default !== undefined && schema.default !== false && `Default ${JSON.stringify(schema.default)}`,
  ]
    .filter(Boolean)
    .join(". ");
  return {
    type,
    ...(description !== "" && { description }),
    ...(choices && type === "string" && { enum: choices.map(String) }),
    ...(type === "array" && { items: toPortable(Array.isArray(schema.items) ? schema.items[0] : schema.items) }),
    ...(properties && {
      properties: Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, toPortable(field)])),
    }),
    ...(required.length > 0 && { required }),
  };
}

/** Of a choice of forms, the one to offer: a list, which can say the most, or else text. */
function oneForm({ anyOf, oneOf, ...schema }: JsonSchema): JsonSchema {
  const forms = (anyOf ?? oneOf ?? []).map(oneForm).filter((form) => form.type !== "null");
  const chosen = forms.find(({ type }) => type === "array") ?? forms.find(({ type }) => type === "string") ?? forms[0];
  const constants = forms.filter((form) => form.type === chosen?.type).map((form) => form.const);
  const isChoice = constants.length > 1 && constants.every((constant) => constant !== undefined);
  return { ...chosen, ...(isChoice && { enum: constants }), ...schema };
}

/** A value of any type is offered as text, which the operations convert exactly. */
function typeOf({ type, $ref }: JsonSchema): string {
  if ($ref !== undefined) return "object";
  const types: string[] = [type ?? []].flat().filter((name) => name !== "null");
  return types.includes("string") ? "string" : (types[0] ?? "string");
}

/** Some models send every field, with null for those that they mean to leave out. */
export function withoutNulls(fields: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
}
