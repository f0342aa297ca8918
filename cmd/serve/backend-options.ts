/** The flags that decide what is served, as opposed to how. Durations are in nanoseconds, as Go holds them. */
export interface BackendOptions {
  groups: readonly string[];
  helmreleaseInterval: bigint;
  helmreleaseRetryInterval: bigint;
  helmreleaseInstallTimeout: bigint;
  helmreleaseUpgradeTimeout: bigint;
  helmreleaseMaxHistory: number;
  specValidation: 'enforce' | 'warn';
  specValidationExemptGroups: readonly string[];
  allowOwnerReferences: boolean;
  criticalResources: boolean;
  preflightInterval: bigint;
}
