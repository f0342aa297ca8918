import type { JsonObject } from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import type { KubeObject, ResourceType } from '../../apis/meta/types.js';
import type { RequestContext } from './resource.js';

/** One write, as policies and webhooks see it: both objects carry their schema defaults. */
export interface AdmissionRequest {
  context: RequestContext;
  type: ResourceType & { schema?: Schema };
  /** The update came through this subresource. Both objects are the resource's own all the same. */
  subresource?: string;
  operation: 'CREATE' | 'UPDATE' | 'DELETE';
  /** Empty while a `generateName` is not yet resolved. */
  name: string;
  object?: KubeObject;
  oldObject?: KubeObject;
  dryRun: boolean;
  /** The CreateOptions, UpdateOptions or DeleteOptions object. */
  options: JsonObject;
}

/**
 * Turns the JSON that a policy or webhook has patched into an object with defaults again, and throws a StatusError if it
 * is not one. `named` has the fields that a policy has set, whether or not that changed them.
 */
export type Decode = (patched: JsonObject, named?: JsonObject) => KubeObject;

/** Both phases refuse by throwing a StatusError. */
export interface Admission {
  /** Returns `request.object` itself if nothing changed it. */
  mutate(request: AdmissionRequest, decode: Decode): Promise<KubeObject | undefined>;
  validate(request: AdmissionRequest): Promise<void>;
}
