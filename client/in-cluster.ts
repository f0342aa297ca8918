/** Whether this process runs in a Pod, and so can reach the host with the Pod's service account. */
export const IN_POD = Boolean(process.env['KUBERNETES_SERVICE_HOST']);

export function requireKubeconfigOrPod(kubeconfigPath: string | undefined): void {
  if (kubeconfigPath || IN_POD) return;
  throw new Error('not running in a cluster: give --kubeconfig, or try "cozy-apiserver dev"');
}
