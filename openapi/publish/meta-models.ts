import type { ReferenceObject, SchemaObject } from 'openapi3-ts/oas30';
import { flag, text } from '../../apis/meta/schema.js';

export type Dialect = 'v2' | 'v3';

type Model = SchemaObject | ReferenceObject;

type ObjectModel = 'ObjectMeta' | 'OwnerReference' | 'ManagedFieldsEntry' | 'ListMeta';
type RequestModel = 'Patch' | 'DeleteOptions' | 'Preconditions' | 'Status' | 'StatusDetails' | 'StatusCause';
type MetaModel = ObjectModel | RequestModel;

export function metaName(model: MetaModel): string {
  return `io.k8s.apimachinery.pkg.apis.meta.v1.${model}`;
}

export function reference(dialect: Dialect, name: string, description?: string): Model {
  const $ref = `#/${dialect === 'v2' ? 'definitions' : 'components/schemas'}/${name}`;
  if (description === undefined) return { $ref };
  // In v3, whatever stands beside a reference is ignored.
  return dialect === 'v2' ? { $ref, description } : { allOf: [{ $ref }], description };
}

const time = (description: string): SchemaObject => ({ type: 'string', format: 'date-time', description });
const integer = (description: string, format = 'int64'): SchemaObject => ({ type: 'integer', format, description });
const textMap = (description: string): SchemaObject => ({
  type: 'object',
  additionalProperties: { type: 'string' },
  description,
});
const list = (items: Model, description: string, listType = 'atomic'): SchemaObject => ({
  type: 'array',
  items,
  description,
  'x-kubernetes-list-type': listType,
});
const object = (description: string, properties?: Record<string, Model>): SchemaObject => ({
  type: 'object',
  description,
  ...(properties && { properties }),
});

export const TYPE_META = {
  apiVersion: text('The group and version of the API that this object belongs to.'),
  kind: text('The type of this object, in CamelCase.'),
};

/**
 * The models that all resources share. None names its group, version and kind: the cluster's merged document has the
 * originals, and some clients refuse a kind that is defined twice.
 */
export function metaModels(dialect: Dialect): Record<string, SchemaObject> {
  const to = (model: MetaModel, description?: string): Model => reference(dialect, metaName(model), description);
  const models: Record<MetaModel, SchemaObject> = {
    ObjectMeta: object('What every object carries: its identity, its version and its relations.', {
      name: text('Identifies the object among those of its kind in its namespace. It cannot be changed.'),
      generateName: text('With no name, the server makes one from this prefix and a random suffix.'),
      namespace: text('The namespace that holds the object. Empty for a kind that has none.'),
      selfLink: text('No longer set.'),
      uid: text('Set by the server. Tells this object from earlier and later ones of the same name.'),
      resourceVersion: text('Changes with every write. Send it back to make an update conditional, or to watch.'),
      generation: integer('Set by the server. Rises when the desired state changes.'),
      creationTimestamp: time('Set by the server. When the object was created.'),
      deletionTimestamp: time('Set by the server once deletion has begun. The object goes with its last finalizer.'),
      deletionGracePeriodSeconds: integer('Set by the server. The time that the object was given to shut down.'),
      labels: textMap('Short keys and values, by which selectors find the object.'),
      annotations: textMap('Free keys and values for tools. Selectors do not see them.'),
      ownerReferences: {
        ...list(to('OwnerReference'), 'When all of these owners are gone, the object is collected.', 'map'),
        'x-kubernetes-list-map-keys': ['uid'],
        'x-kubernetes-patch-merge-key': 'uid',
        'x-kubernetes-patch-strategy': 'merge',
      },
      finalizers: {
        ...list({ type: 'string' }, 'Each entry holds up deletion until its controller removes it.', 'set'),
        'x-kubernetes-patch-strategy': 'merge',
      },
      managedFields: list(to('ManagedFieldsEntry'), 'Which manager owns which fields, for server-side apply.'),
    }),
    OwnerReference: {
      ...object('Names an owner, which is in the same namespace or in none.', {
        apiVersion: text("The owner's group and version."),
        kind: text("The owner's kind."),
        name: text("The owner's name."),
        uid: text("The owner's UID."),
        controller: flag('Whether this owner manages the object. At most one does.'),
        blockOwnerDeletion: flag("Whether the owner's foreground deletion waits for this object."),
      }),
      required: ['apiVersion', 'kind', 'name', 'uid'],
      'x-kubernetes-map-type': 'atomic',
    },
    ManagedFieldsEntry: object('The fields that one manager owns through one sort of write.', {
      manager: text('The name of the manager.'),
      operation: text('Apply or Update.'),
      apiVersion: text('The version of the API that the fields belong to.'),
      time: time('When the manager last changed one of its fields.'),
      fieldsType: text('Always FieldsV1.'),
      fieldsV1: object('The fields, as a tree of keys.'),
      subresource: text('The subresource that was written, if any.'),
    }),
    ListMeta: object('What every list carries.', {
      resourceVersion: text('The version of this snapshot. A watch can start from it.'),
      continue: text('Set if there are more items. Send it with the next request to get them.'),
      remainingItemCount: integer('How many items follow this page, where that is known.'),
      selfLink: text('No longer set.'),
    }),
    Patch: object('A change to an object, in the format that the Content-Type names.'),
    DeleteOptions: object('How to delete.', {
      ...TYPE_META,
      dryRun: list({ type: 'string' }, 'With the entry All, everything is checked and nothing is deleted.'),
      gracePeriodSeconds: integer('The time that the object gets to shut down.'),
      orphanDependents: flag('The older way to ask for the Orphan policy.'),
      preconditions: to('Preconditions', 'The request is a conflict unless these hold.'),
      propagationPolicy: text('What becomes of dependents: Orphan, Background or Foreground.'),
    }),
    Preconditions: object('What must be true of the object.', {
      resourceVersion: text('The version that it must have.'),
      uid: text('The UID that it must have.'),
    }),
    Status: object('The outcome of a request that returns no object.', {
      ...TYPE_META,
      metadata: to('ListMeta', 'May hold a token with which an expired list can go on.'),
      status: text('Success or Failure.'),
      message: text('What happened, for people.'),
      reason: text('What happened, in one word for programs.'),
      details: to('StatusDetails', 'More about the outcome.'),
      code: integer('The HTTP status code.', 'int32'),
    }),
    StatusDetails: object('The object that a Status is about, and the causes of a failure.', {
      name: text("The object's name."),
      group: text("The object's group."),
      kind: text("The object's kind or resource."),
      uid: text("The object's UID."),
      causes: list(to('StatusCause'), 'Each thing that was wrong.'),
      retryAfterSeconds: integer('How long to wait before trying again.', 'int32'),
    }),
    StatusCause: object('One thing that was wrong with a request.', {
      reason: text('The cause, in one word for programs.'),
      message: text('The cause, for people.'),
      field: text('The path of the field, such as spec.disks[0].name.'),
    }),
  };
  return Object.fromEntries(Object.entries(models).map(([name, model]) => [metaName(name as MetaModel), model]));
}
