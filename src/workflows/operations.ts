export const workflowOperations = [] as const;
