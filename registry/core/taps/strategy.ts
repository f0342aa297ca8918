import { OCI_REPOSITORIES, type Tap } from '../../../apis/core/taps.js';
import { field } from '../../../apis/meta/field-errors.js';
import { dns1123SubdomainProblem } from '../../../apis/meta/names.js';
import { RECORD_FORMAT } from '../../backing/records.js';
import type { Strategy } from '../../generic/store/strategy.js';
import { TAP_INFO } from './info.js';
import { redacted } from './messages.js';
import { sourceFor } from './source.js';
import { connecting, TapStorage, type TapBacking } from './storage.js';

const PLATFORM_OWN = "it is one of the platform's own, and only a community tap can be deleted";

export const TAPS: Strategy<TapBacking> = {
  info: TAP_INFO,
  storage: (host) => new TapStorage(host),

  mapping: {
    backingType: OCI_REPOSITORIES,
    labelSelector: '',
    records: RECORD_FORMAT,
    keepsNoOwners: true,
    backingName: (name) => name,
    nameOf: ({ metadata }) => metadata.name ?? '',
    fromBacking: ({ tap }) => tap,
    toBacking: ({ spec }: Tap) => connecting(sourceFor(spec)),
  },

  rules: {
    // Admission sees the caller's labels and annotations, although they are not stored.
    toStored({ proposed }) {
      const { name, labels, annotations } = proposed.metadata;
      return { ...proposed, metadata: { name, labels, annotations } };
    },
    prepare({ context, object }) {
      const { name = '' } = sourceFor((object as Tap).spec).metadata;
      context.annotate('name', name);
      return Promise.resolve({ ...object, metadata: { ...object.metadata, name } });
    },
    validate({ object }) {
      const { name = '' } = object.metadata;
      const problem = dns1123SubdomainProblem(name);
      return problem ? [field.invalid('metadata.name', name, `the name comes from spec.url, and ${problem}`)] : [];
    },
  },

  guard: { reasonToKeep: ({ object }) => Promise.resolve((object as Tap).spec?.community ? undefined : PLATFORM_OWN) },

  wording: {
    refusal: (text) => redacted(text),
    deleteReturnsObject: true,
    // A pending Tap's message would say that it is still connecting.
    deleted: ({ tap, source }) => (source ? { ...tap, spec: { community: true } } : tap),
  },
};
