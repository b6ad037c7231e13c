import { lineageShow } from "../../core/lineage/show.ts";
import { sayWhatCanBeAsked } from "./answer-none.ts";
import { type Catalog, ifKnown } from "./catalog.ts";
import type { Describer } from "./describe.ts";
import { isPlain } from "./mentions.ts";
import type { Question } from "./question.ts";
import { asData, Draft, inCatalog, MOST_OFFERED, type Reply, type Subject } from "./reply.ts";
import { type Resolution, resolveSubject } from "./subject.ts";
import { isPlural } from "./tokens.ts";

export type Answerer = (question: Question, catalog: Catalog) => Promise<Reply>;
type Outcome<Name> = Extract<Resolution, { outcome: Name }>;

const OF_ALL = /^(store|catalog|everything|anything|overall|here|altogether|jobs|pipelines)$/i;

async function tell(
  { subjects, namesakes, guesses }: Outcome<"found">,
  write: Describer,
  catalog: Catalog,
): Promise<Reply> {
  const draft = new Draft();
  draft.say(...guesses.map(({ written, subject }) => `I take "${asData(written)}" to mean ${draft.cite(subject)}.`));
  for (const subject of subjects) {
    // A thread can outlive its subject.
    if (!(await ifKnown(write(subject, draft, catalog).then(() => true)))) {
      return { answer: `That ${subject.kind} is no longer in the catalog.`, citations: [], focus: { subjects: [] } };
    }
  }
  if (namesakes.length > 0) draft.say(`The name also fits ${draft.list(namesakes, { kinds: true })}.`);
  return draft.finish({ subjects: subjects.slice(0, 1) });
}

export function askWhich(subjects: readonly Subject[]): Reply {
  const draft = new Draft();
  draft.say(
    `More than one thing fits. Which do you mean: ${draft.list(subjects, { kinds: true, conjunction: "or" })}?`,
  );
  const offered = subjects.slice(0, MOST_OFFERED);
  return draft.finish({ subjects: offered, offered });
}

async function admitIgnorance({ written, closest }: Outcome<"unknown">, catalog: Catalog): Promise<Reply> {
  const draft = new Draft();
  const outside = await ifKnown(catalog(lineageShow, { name: written }));
  if (outside && outside.column === undefined && (outside.kind === "view" || outside.kind === "table")) {
    const on = (side: string): Subject[] => inCatalog(outside.nodes.filter(({ direction }) => direction === side));
    draft.say(
      `"${asData(outside.name ?? written)}" is a ${outside.kind} of the database, with no entry in the catalog.`,
      on("upstream").length > 0 && `It is made from ${draft.list(on("upstream"), { kinds: true })}.`,
      on("downstream").length > 0 && `It feeds ${draft.list(on("downstream"), { kinds: true })}.`,
    );
    return draft.finish({ subjects: [] });
  }
  draft.say(
    `I do not know "${asData(written)}": nothing in the catalog has that name.`,
    closest.length > 0 && `Did you mean ${draft.list(closest, { conjunction: "or" })}?`,
  );
  if (closest.length === 0) await sayWhatCanBeAsked(draft, catalog);
  return draft.finish({ subjects: closest, offered: closest });
}

async function askForName(_question: Question, catalog: Catalog): Promise<Reply> {
  const draft = new Draft();
  draft.say("I do not know which thing you mean. What is its name?");
  await sayWhatCanBeAsked(draft, catalog);
  return draft.finish();
}

/**
 * Answers about the object that a question names, describes or points back to.
 *
 * @param ofStore - For a question about no object, where that means the whole store.
 */
export function aboutSubject(write: Describer, ofStore?: Answerer): Answerer {
  return async (question, catalog) => {
    const isNamed = question.mentions.some(isPlain) || question.topic.some(({ isIdentifier }) => isIdentifier);
    const isOfAll =
      question.referents.length === 0 &&
      question.tokens.some((token) => OF_ALL.test(token.text) || (token.kind === "process" && isPlural(token)));
    if (ofStore && isOfAll && !isNamed) return ofStore(question, catalog);
    const resolution = await resolveSubject(question, catalog);
    switch (resolution.outcome) {
      case "found":
        return tell(resolution, write, catalog);
      case "ambiguous":
        return askWhich(resolution.subjects);
      case "unknown": {
        const isName = question.kind !== undefined || question.topic.some(({ isIdentifier }) => isIdentifier);
        if (!ofStore || isName) return admitIgnorance(resolution, catalog);
        const reply = await ofStore(question, catalog);
        return {
          ...reply,
          answer: `Nothing in the catalog fits "${asData(resolution.written)}", so this is for the whole store.\n\n${reply.answer}`,
        };
      }
      case "unnamed":
        return (ofStore ?? askForName)(question, catalog);
    }
  };
}
