import { completable, type McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { ObjectKind } from "../kernel/entry-kinds.ts";
import type { Invoke } from "../kernel/operation.ts";
import { completeName } from "./names.ts";

interface Argument {
  readonly description: string;
  readonly optional?: true;
  /** The kind of name that completes it. */
  readonly names?: ObjectKind;
}

interface Prompt {
  readonly title: string;
  readonly arguments: Readonly<Record<string, Argument>>;
  readonly request: string;
  readonly steps: readonly string[];
}

const prompts: Readonly<Record<string, Prompt>> = {
  tour: {
    title: "Show me what this store holds",
    arguments: {},
    request: "Give me a short tour of this feature store.",
    steps: [
      "Call the operations info, source.list and process.list.",
      "For each entity, say which features describe it, from which sources, and how recent they are.",
      "End with three questions that this store could answer.",
    ],
  },
  explain_feature: {
    title: "Explain a feature",
    arguments: { feature: { description: "The feature's name", names: "feature" } },
    request: "Explain this feature to someone who has not read its SQL.",
    steps: [
      "Call show for its description and SQL, and lineage_show for where it comes from and what uses it.",
      "Call the operation feature.profile for its range and its share of missing values.",
      "Say what one value means, over which window it is computed, and what an entity with no rows gets.",
    ],
  },
  define_features: {
    title: "Define features from a source",
    arguments: {
      source: { description: "The source to compute them from", names: "source" },
      goal: { description: "What they are for, such as predicting churn", optional: true },
    },
    request: "Propose features from this source, and define those that I agree to.",
    steps: [
      "Call show for the source's columns and time span, and search for features that already do the job.",
      "Write one SELECT with one row per entity. Count windows back from $at; later rows are hidden already.",
      'Try it with sql_query and "at", then show me the SQL and a few rows.',
      "Once I agree, call process_define with a description for each feature, then process_backfill.",
    ],
  },
  build_training_set: {
    title: "Build a training set",
    arguments: {
      goal: { description: "What the model is to predict" },
      spine: { description: "A file or table of keys, times and labels, if there is one", optional: true },
    },
    request: "Build a training set in which no feature knows the future.",
    steps: [
      "Without a spine, agree the label and its horizon with me, and make one with the operation dataset.spine.",
      "Find features of the spine's entity with search.",
      "Preview with dataset_join. Read its warnings and its count of rows before the first run: those need a backfill.",
      'Once I agree, call it again with "out", and tell me the file, its rows and its receipt.',
    ],
  },
  check_freshness: {
    title: "Check that features are up to date",
    arguments: { process: { description: "One process; all when left out", optional: true, names: "process" } },
    request: "Tell me whether the features are up to date, and if not, why.",
    steps: [
      "Call the operation process.plan for what is due and what is waiting for data.",
      'Call the operation run.list with the status "failed", and job.list.',
      "For each late process, name the cause and the call that would mend it. Change nothing until I agree.",
    ],
  },
};

export function registerPrompts(mcp: McpServer, invoke: Invoke): void {
  for (const [name, prompt] of Object.entries(prompts)) {
    const about = { title: prompt.title, description: prompt.request };
    const fields = Object.entries(prompt.arguments).map(([field, argument]) => [field, schemaOf(argument, invoke)]);
    const argsSchema = z.object(Object.fromEntries(fields) as Record<string, z.ZodType<string | undefined>>);
    mcp.registerPrompt(name, { ...about, argsSchema }, (given) => ({
      messages: [{ role: "user", content: { type: "text", text: textOf(prompt, given) } }],
    }));
  }
}

function schemaOf({ description, optional, names }: Argument, invoke: Invoke): z.ZodType<string | undefined> {
  const text = z.string().max(2000).describe(description);
  const completed = names ? completable(text, (typed) => completeName(invoke, names, typed)) : text;
  return optional ? completed.optional() : completed;
}

/** Values are quoted as JSON: a completed name comes from the store, and must not read as a step. */
function textOf({ request, steps }: Prompt, given: Readonly<Record<string, string | undefined>>): string {
  const values = Object.entries(given).flatMap(([name, value]) => (value ? `${name}: ${JSON.stringify(value)}` : []));
  return [request, ...values, "", ...steps.map((step, index) => `${index + 1}. ${step}`)].join("\n");
}
