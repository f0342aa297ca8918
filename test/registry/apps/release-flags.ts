/** For parsing a definition where the release's settings do not matter. */
export const RELEASE_FLAGS = {
  helmreleaseInterval: 1n,
  helmreleaseRetryInterval: 1n,
  helmreleaseInstallTimeout: 1n,
  helmreleaseUpgradeTimeout: 1n,
  helmreleaseMaxHistory: 5,
};
