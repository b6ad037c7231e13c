import { hasCode } from "../../kernel/errors.ts";
import { sayWhatCanBeAsked } from "./answer-none.ts";
import type { Catalog } from "./catalog.ts";
import { describers } from "./describe.ts";
import { Draft, MOST_OFFERED, type Reply } from "./reply.ts";
import type { Route } from "./router.ts";
import { type Resolution, resolveSubject } from "./subject.ts";

type Outcome<Name> = Extract<Resolution, { outcome: Name }>;

async function define({ subjects, namesakes, guesses }: Outcome<"found">, catalog: Catalog): Promise<Reply> {
  const draft = new Draft();
  draft.say(...guesses.map(({ written, subject }) => `I take "${written}" to mean ${draft.cite(subject)}.`));
  for (const subject of subjects) {
    try {
      await describers[subject.kind](subject, draft, catalog);
    } catch (error) {
      // A thread can outlive its subject.
      if (!hasCode(error, "NOT_FOUND", "UNKNOWN_COLUMN")) throw error;
      draft.say(`That ${subject.kind} is no longer in the catalog.`);
    }
  }
  if (namesakes.length > 0) draft.say(`The name also fits ${draft.list(namesakes, { kinds: true })}.`);
  return draft.finish({ subjects: subjects.slice(0, 1) });
}

function askWhich({ subjects }: Outcome<"ambiguous">): Reply {
  const draft = new Draft();
  draft.say(
    `More than one thing fits. Which do you mean: ${draft.list(subjects, { kinds: true, conjunction: "or" })}?`,
  );
  const offered = subjects.slice(0, MOST_OFFERED);
  return draft.finish({ subjects: offered, offered });
}

async function admitIgnorance({ written, closest }: Outcome<"unknown">, catalog: Catalog): Promise<Reply> {
  const draft = new Draft();
  draft.say(
    `I do not know "${written}": nothing in the catalog has that name.`,
    closest.length > 0 && `Did you mean ${draft.list(closest, { conjunction: "or" })}?`,
  );
  if (closest.length === 0) await sayWhatCanBeAsked(draft, catalog);
  return draft.finish({ subjects: [...closest], offered: [...closest] });
}

async function askForName(catalog: Catalog): Promise<Reply> {
  const draft = new Draft();
  draft.say("I do not know which thing you mean. What is its name?");
  await sayWhatCanBeAsked(draft, catalog);
  return draft.finish();
}

export async function answerDefinition(route: Route, catalog: Catalog): Promise<Reply> {
  const resolution = await resolveSubject(route, catalog);
  switch (resolution.outcome) {
    case "found":
      return define(resolution, catalog);
    case "ambiguous":
      return askWhich(resolution);
    case "unknown":
      return admitIgnorance(resolution, catalog);
    case "unnamed":
      return askForName(catalog);
  }
}
