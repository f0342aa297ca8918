import { parseJson } from '../apis/codec/json-codec.js';
import { joinObject, splitObject } from '../apis/codec/json-scanner.js';
import { stringify } from '../apis/meta/json.js';
import { apiVersionOf, type KubeObject, type ObjectMeta, type ResourceType } from '../apis/meta/types.js';

/**
 * An object from the host, of which only the metadata has been parsed. Tenants choose the size and the depth of the
 * rest, so whoever needs that decides where and when to parse it.
 */
export class EncodedObject<T extends KubeObject = KubeObject> {
  /** Without managedFields. */
  readonly metadata: ObjectMeta;
  /** May be a view of a much larger buffer, so it must be copied if it is to be kept. */
  readonly json: Buffer;
  readonly #members: Map<string, Buffer>;
  readonly #type: ResourceType | undefined;

  /** In a list of a built-in type the items lack `apiVersion` and `kind`, which `type` then supplies. */
  constructor(json: Buffer, type?: ResourceType) {
    this.json = json;
    this.#members = splitObject(json);
    this.#type = this.#members.has('kind') ? undefined : type;

    const metadata = splitObject(this.#members.get('metadata') ?? Buffer.from('{}'));
    if (metadata.delete('managedFields')) this.#members.set('metadata', Buffer.concat(joinObject(metadata)));
    this.metadata = JSON.parse(this.#members.get('metadata')?.toString() ?? '{}') as ObjectMeta;
  }

  static of<T extends KubeObject>(object: T): EncodedObject<T> {
    return new EncodedObject(Buffer.from(stringify(object)));
  }

  /** Parses the whole object. */
  decode(): T {
    return Object.assign(parseJson(this.json.toString()) as T, this.#typeMeta());
  }

  /** The JSON of the object, in parts, with its metadata or the given one, and so without managedFields. */
  withoutManagedFields(metadata?: ObjectMeta): Buffer[] {
    const replaced = Object.entries({ ...this.#typeMeta(), ...(metadata && { metadata }) });
    const encoded = replaced.map(([key, value]) => [key, Buffer.from(stringify(value))] as const);
    return joinObject(encoded.length ? new Map([...this.#members, ...encoded]) : this.#members);
  }

  #typeMeta(): Partial<KubeObject> | undefined {
    return this.#type && { apiVersion: apiVersionOf(this.#type), kind: this.#type.kind };
  }
}
