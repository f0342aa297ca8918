import { resourceType } from '../../../apis/meta/types.js';
import { serviceAccountOf } from '../../../apiserver/authentication/users.js';
import type { HostClient } from '../../../client/client.js';
import { HostResource } from '../../../client/resource.js';
import { readTimeout } from '../../cluster-reads.js';
import { shellWord } from '../../shell-word.js';
import { isServer, type Identity } from '../server/identity.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, type CheckResult, type Problem } from './finding.js';

const SERVICE_ACCOUNTS = resourceType('v1', 'ServiceAccount', 'serviceaccounts', 'namespaced');

/** Says whether the other checks ran as the server's account, and checks that this account exists. */
export async function checkAccount({ operator, identity }: DoctorContext): Promise<CheckResult[]> {
  const { account } = identity;
  if (!account || !isServer(identity)) return [notChecked(identity)];
  return [await existence(operator, account, identity), ...otherAccounts(identity)];
}

function notChecked({ caller, search: { servers, obstacle } }: Identity): Problem {
  const about = { status: 'warning', cause: 'unknown', subject: "the server's account" } as const;
  const [found] = servers;
  if (found) {
    const message = `not checked: the ${found.source} names ${found.account}, which you may not impersonate`;
    return { ...about, message, cure: 'run doctor as a user who may impersonate that account' };
  }
  return {
    ...about,
    message: `not checked, since it was not found: ${obstacle}; the checks ran as ${caller ?? 'you'} instead`,
    cure: "run doctor again, and give the server's username with --as",
  };
}

/** Impersonation works for any name, and bindings outlive their subjects, so the other checks cannot tell this. */
async function existence(
  host: HostClient,
  account: string,
  { caller, standing, search }: Identity,
): Promise<CheckResult> {
  const source = search.servers.find((one) => one.account === account)?.source;
  const origin = source ? `is the server's, by the ${source}` : 'was given with --as';
  if (account === caller) return { status: 'ok', subject: account, message: `${origin}, and is your own` };

  const ref = serviceAccountOf(account);
  if (!ref) {
    if (source) return { status: 'ok', subject: account, message: origin };
    const message = 'is no ServiceAccount, and may not exist: Kubernetes keeps no list of other users';
    const cure = 'check the spelling; a ServiceAccount is written system:serviceaccount:NAMESPACE:NAME';
    return { status: 'warning', cause: 'unknown', subject: account, message, cure };
  }
  try {
    const stored = await new HostResource(host, SERVICE_ACCOUNTS).get(ref.namespace, ref.name, {
      signal: readTimeout(),
    });
    if (stored) return { status: 'ok', subject: account, message: `${origin}, and exists` };
  } catch (error) {
    return couldNotAsk(`whether ${account} exists`, error);
  }
  const create = `run kubectl -n ${ref.namespace} create serviceaccount ${ref.name}`;
  return {
    status: 'failed',
    cause: 'absent',
    subject: account,
    message: `${origin}, but that ServiceAccount does not exist`,
    cure: standing === 'given' ? `correct --as, or ${create}` : `restart the server after you ${create}`,
  };
}

function otherAccounts({ account, search }: Identity): Problem[] {
  const others = search.servers.filter((one) => one.account !== account);
  return [...new Map(others.map((one) => [one.account, one])).values()].map((other) => ({
    status: 'warning',
    cause: 'unknown',
    subject: other.source,
    message: 'runs as another account than the one whose permissions were checked',
    cure: `run doctor again with --as=${shellWord(other.account)}`,
  }));
}
