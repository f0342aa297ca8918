/** The source that a create asks for. No error quotes the URL, which may hold a password. */
import {
  OCI_REPOSITORIES,
  SOURCE_NAMESPACE,
  TAP_ANNOTATIONS,
  TAP_MARKER,
  type OciRepository,
  type TapInput,
} from '../../../apis/core/taps.js';
import { show } from '../../../apis/meta/field-errors.js';
import { badRequest } from '../../../apis/meta/status.js';
import { apiVersionOf } from '../../../apis/meta/types.js';

type SourceSpec = NonNullable<OciRepository['spec']>;

const SCHEME = 'oci://';
const DIGEST = /^sha256:[0-9a-f]{64}$/;
const INTERVAL = '5m0s';
const USE_A_SECRET = 'Credentials go into the Secret that spec.secretRef names';

/** Throws a 400 for a bad input. */
export function sourceFor({ url, tag, secretRef, verify }: TapInput = {}): OciRepository {
  const reference = parseReference(url);
  const name = sourceName(reference.repository);
  const { digest } = reference;
  return {
    apiVersion: apiVersionOf(OCI_REPOSITORIES),
    kind: OCI_REPOSITORIES.kind,
    metadata: {
      name,
      namespace: SOURCE_NAMESPACE,
      labels: { [TAP_MARKER]: 'true' },
      annotations: { [TAP_ANNOTATIONS.name]: name },
    },
    spec: {
      url: SCHEME + reference.repository,
      interval: INTERVAL,
      ref: { tag: tag || reference.tag || (digest ? undefined : 'latest'), digest },
      secretRef: secretRef ? { name: secretRef } : undefined,
      verify: verify && verification(verify),
    },
  };
}

/**
 * The source after a repeated create. Without its two annotations the operator starts again. The credentials and the
 * verification stay if the request has none, since no read shows them and so no caller could send them back.
 */
export function reconnected(current: OciRepository, wanted: OciRepository): OciRepository {
  const { materializedRevision, pinnedDigest } = TAP_ANNOTATIONS;
  const { [materializedRevision]: revision, [pinnedDigest]: digest, ...kept } = current.metadata.annotations ?? {};
  return {
    ...current,
    metadata: { ...current.metadata, annotations: { ...kept, ...wanted.metadata.annotations } },
    spec: {
      ...wanted.spec,
      secretRef: wanted.spec?.secretRef ?? current.spec?.secretRef,
      verify: wanted.spec?.verify ?? current.spec?.verify,
    },
  };
}

function parseReference(url: string | undefined): { repository: string; tag?: string; digest?: string } {
  if (!url) throw badRequest('spec.url is required');
  if (!url.startsWith(SCHEME)) throw badRequest(`spec.url must start with ${SCHEME}`);
  const [tagged, digest] = splitAtLast(url.slice(SCHEME.length), '@');
  if (digest !== undefined && !DIGEST.test(digest)) {
    throw badRequest(
      `spec.url has an invalid digest: what follows "@" must be "sha256:" and 64 lower-case hex digits. ${USE_A_SECRET}`,
    );
  }
  if (tagged.includes('@')) throw badRequest(`spec.url must hold no user or password. ${USE_A_SECRET}`);
  const [repository, tag] = splitAtLast(tagged, ':');
  // A colon before a slash starts the host's port.
  return tag?.includes('/') ? { repository: tagged, digest } : { repository, tag, digest };
}

function splitAtLast(text: string, separator: string): [before: string, after?: string] {
  const at = text.lastIndexOf(separator);
  return at < 0 ? [text] : [text.slice(0, at), text.slice(at + 1)];
}

/** Cozystack's `cozypkg` and its dashboard derive the same name. */
function sourceName(repository: string): string {
  const [, ...path] = repository.split('/').filter(Boolean);
  if (path.length === 0 || repository.startsWith('/'))
    throw badRequest('spec.url must have a host and a repository path');
  const base = path.slice(-2).join('-').toLowerCase();
  return `tap-${base.replace(/[^a-z0-9-]+/g, '-')}`;
}

function verification({ provider, issuer, subject }: NonNullable<TapInput['verify']>): SourceSpec['verify'] {
  if (provider && provider !== 'cosign') {
    throw badRequest(`spec.verify.provider must be empty or "cosign", not ${show(provider)}`);
  }
  if (!issuer || !subject) throw badRequest('spec.verify needs both issuer and subject');
  return { provider: 'cosign', matchOIDCIdentity: [{ issuer: exactly(issuer), subject: exactly(subject) }] };
}

/** Flux reads an identity as a Go regular expression. */
function exactly(text: string): string {
  return `^${text.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&')}$`;
}
