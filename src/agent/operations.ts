export const agentOperations = [] as const;
