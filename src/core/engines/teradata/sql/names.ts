import { namesBut } from "../../../sql/phrases/names.ts";

export const CLOCK_WORDS = /^(current_(date|time|timestamp)|temporal_(date|timestamp)|date|time)$/;
export const SESSION_WORDS = /^((current_)?(user|role)|session|database|account|profile)$/;
/** Where Teradata installs its own functions. */
export const FUNCTION_DATABASES = /^(td_sysfnlib|syslib|sysspatial|td_mldb|mldb)$/i;

/** Never a name, so that no clause can hide in one. Teradata reserves many more, and refuses those itself. */
const STRUCTURE =
  "select sel from where group having qualify order sample expand union intersect minus except on join inner left " +
  "right full outer cross with when then else end and or not as using into for by case in is between like distinct " +
  "all table top null";
/** These begin the next clause where an alias without AS could stand. */
const NO_BARE_ALIAS =
  "partition hash local dimension pivot unpivot out limit offset fetch natural asof window validtime transactiontime";

export const NAMES = namesBut(STRUCTURE, NO_BARE_ALIAS);
export const { alias, dottedName, name, nameList, seesName } = NAMES;
