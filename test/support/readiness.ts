// What the two usual ways of waiting conclude from an object.

export const conditionOf = (object: any, type: string) =>
  object.status?.conditions?.find((condition: any) => condition.type === type);

/** Whether `kubectl wait --for=condition=TYPE` passes. */
export function waitPasses(object: any, type = 'Ready') {
  const condition = conditionOf(object, type);
  const observed = condition?.observedGeneration ?? object.status?.observedGeneration;
  return condition?.status === 'True' && !(observed < object.metadata.generation);
}

/** The verdict of kstatus, the library behind a Kustomization's health checks, on a kind that it has no rules for. */
export function kstatus(object: any) {
  const { generation, deletionTimestamp } = object.metadata;
  const observed = object.status?.observedGeneration;
  if (deletionTimestamp) return 'Terminating';
  if (generation !== undefined && observed !== undefined && observed !== generation) return 'InProgress';
  if (conditionOf(object, 'Reconciling')?.status === 'True') return 'InProgress';
  if (conditionOf(object, 'Stalled')?.status === 'True') return 'Failed';
  return (conditionOf(object, 'Ready')?.status ?? 'True') === 'True' ? 'Current' : 'InProgress';
}
