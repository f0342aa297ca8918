import type { Grant } from '../../diagnostics/permissions.js';

const READ = ['get', 'list', 'watch'];
const WRITE = ['create', 'update', 'patch', 'delete'];
const READ_WRITE = [...READ, ...WRITE];

/** What the ClusterRole of Cozystack 1.6 lets its Go server do. */
export const COZYSTACK_ROLE: readonly Grant[] = [
  ...grants(['*'], 'helm.toolkit.fluxcd.io', '*'),
  ...grants(READ_WRITE, '', 'secrets'),
  ...grants(READ_WRITE, 'cilium.io', 'ciliumnetworkpolicies'),
  ...grants(READ, '', 'namespaces', 'nodes', 'persistentvolumeclaims', 'resourcequotas', 'services'),
  ...grants(READ, 'admissionregistration.k8s.io', 'mutatingwebhookconfigurations', 'validatingwebhookconfigurations'),
  ...grants(READ, 'admissionregistration.k8s.io', 'validatingadmissionpolicies', 'validatingadmissionpolicybindings'),
  ...grants(READ, 'apps.cozystack.io', 'vmdisks'),
  ...grants(READ, 'backups.cozystack.io', 'backupclasses', 'backups', 'plans'),
  ...grants(READ, 'cozystack.io', '*'),
  ...grants(READ, 'instancetype.kubevirt.io', 'virtualmachineclusterinstancetypes', 'virtualmachineclusterpreferences'),
  ...grants(READ, 'k8s.cni.cncf.io', 'network-attachment-definitions'),
  ...grants(READ, 'kubevirt.io', 'kubevirts'),
  ...grants(READ, 'rbac.authorization.k8s.io', 'rolebindings'),
  ...grants(READ, 'storage.k8s.io', 'storageclasses'),
  ...grants(['list', 'watch'], 'flowcontrol.apiserver.k8s.io', 'flowschemas', 'prioritylevelconfigurations'),
];

/** That role plus `system:auth-delegator`, `system:basic-user` and `extension-apiserver-authentication-reader`. */
export const COZYSTACK_ACCOUNT: readonly Grant[] = [
  ...COZYSTACK_ROLE,
  ...grants(['create'], 'authentication.k8s.io', 'tokenreviews'),
  ...grants(['create'], 'authorization.k8s.io', 'subjectaccessreviews'),
  ...grants(['create'], 'authorization.k8s.io', 'selfsubjectaccessreviews', 'selfsubjectrulesreviews'),
  {
    resource: { group: '', plural: 'configmaps' },
    verbs: READ,
    namespace: 'kube-system',
    name: 'extension-apiserver-authentication',
  },
];

/** The same account in Cozystack 1.7, with its Role `cozystack-api-tap-sources`. */
export const COZYSTACK_1_7_ACCOUNT: readonly Grant[] = [
  ...COZYSTACK_ACCOUNT,
  ...grants(READ, '', 'configmaps'),
  ...grants(READ, 'cdi.kubevirt.io', 'datavolumes'),
  ...grants(['delete'], 'cozystack.io', 'packages', 'packagesources'),
  ...grants(READ, 'forklift.cozystack.io', 'vmimportsources'),
  ...grants(READ, 'source.toolkit.fluxcd.io', 'ocirepositories'),
  {
    resource: { group: 'source.toolkit.fluxcd.io', plural: 'ocirepositories' },
    verbs: WRITE,
    namespace: 'cozy-system',
  },
];

function grants(verbs: string[], group: string, ...plurals: string[]): Grant[] {
  return plurals.map((plural) => ({ resource: { group, plural }, verbs }));
}
