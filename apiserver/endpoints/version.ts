/** The release of Kubernetes whose behaviour this server follows. Clients compare it to decide what they can use. */
const KUBERNETES = { major: '1', minor: '34' };

/** Kubernetes' `version.Info`, with our own version as build metadata. */
export function versionInfo(ownVersion: string): Record<string, string> {
  return {
    ...KUBERNETES,
    gitVersion: `v${KUBERNETES.major}.${KUBERNETES.minor}.0+cozy-apiserver-${ownVersion.replace('+', '.')}`,
    gitCommit: '',
    gitTreeState: '',
    buildDate: '',
    goVersion: '',
    compiler: `node ${process.version}`,
    platform: `${process.platform}/${process.arch === 'x64' ? 'amd64' : process.arch}`,
  };
}
