import type { HostClient } from '../../../client/client.js';
import type { Credentials } from '../../../client/credentials.js';
import { hostAnswered } from '../../../client/errors.js';
import { reviewSelf, verifiedClient } from '../../cluster-reads.js';
import { findServers, type Search } from './find.js';

/** Whom the checks that act as the server run as, and why. */
export interface Identity {
  /** Undefined if that is the caller, and the cluster will not say who that is. */
  account: string | undefined;
  /** The username of the kubeconfig's user, if it is known. */
  caller: string | undefined;
  /**
   * The account was `given` with --as, or `found` behind the APIService. Otherwise the caller stands in, because the
   * server's account is `unknown`, or the cluster `refused` to let the caller impersonate it.
   */
  standing: 'given' | 'found' | 'unknown' | 'refused';
  search: Search;
}

export function isServer({ standing }: Identity): boolean {
  return standing === 'given' || standing === 'found';
}

/** Gives a client that calls the cluster as the server's account, or else the caller's own. */
export async function actAsServer(
  credentials: Credentials,
  operator: HostClient,
  { as, asGroup, groups }: { as?: string; asGroup?: string[]; groups: readonly string[] },
): Promise<{ server: HostClient; identity: Identity }> {
  const caller = (await reviewSelf(operator))?.username;
  const search = await findServers(operator, groups, caller);
  const account = as || search.servers[0]?.account;
  const identity: Identity = { account, caller, standing: as ? 'given' : 'found', search };
  if (!account) return { server: operator, identity: { ...identity, account: caller, standing: 'unknown' } };
  // Even to impersonate itself, an account needs a right that the server lacks.
  if (account === caller && !asGroup) return { server: operator, identity };
  try {
    const impersonation = { 'impersonate-user': account, ...(asGroup && { 'impersonate-group': asGroup }) };
    return { server: await verifiedClient(credentials, impersonation), identity };
  } catch (error) {
    if (as || !hostAnswered((error as Error).cause, 403)) throw error;
    return { server: operator, identity: { ...identity, account: caller, standing: 'refused' } };
  }
}
