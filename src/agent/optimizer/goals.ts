export const GOALS = ["explain", "optimize", "simplify"] as const;
export type Goal = (typeof GOALS)[number];

/** The router's class for the questions of a goal. No skill's own intent can have this name. */
export const intentOf = (goal: Goal): string => `(${goal})`;

export const goalOf = (intent: string): Goal | undefined => GOALS.find((goal) => intentOf(goal) === intent);
