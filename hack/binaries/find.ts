import path from 'node:path';

export type Binaries = Record<'etcd' | 'kube-apiserver' | 'kubectl', string>;

export async function findBinaries(): Promise<Binaries> {
  return {
    etcd: await findTool('etcd'),
    'kube-apiserver': await findTool('kube-apiserver'),
    kubectl: await findTool('kubectl'),
  };
}

export function findTool(name: string): Promise<string> {
  const folder = process.env.KUBEBUILDER_ASSETS;
  return folder ? Promise.resolve(path.join(folder, name)) : Promise.reject(new Error('set KUBEBUILDER_ASSETS'));
}
