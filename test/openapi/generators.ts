import fc from 'fast-check';
import { ExactNumber, isObject } from '../../apis/meta/json.js';

// Few keys and few values, so that random schemas and random values often meet.
export const key = fc.constantFrom('a', 'b', 'name', '__proto__', 'constructor');
const scalar = fc.constantFrom(null, 0, 1, 'x', 'y', true, new ExactNumber('9007199254740993'));
const objectOf = (member) => fc.array(fc.tuple(key, member), { maxLength: 4 }).map(Object.fromEntries);

function json(depth) {
  if (depth === 0) return scalar;
  const inner = json(depth - 1);
  return fc.oneof(scalar, objectOf(inner), fc.array(inner, { maxLength: 3 }));
}

export const anyValue = json(2);

/** Mostly of the schema's shape, with nulls, wrong types and unknown keys mixed in. */
export function valueFor(schema, noise = 1): fc.Arbitrary<any> {
  return fc.oneof({ weight: 6, arbitrary: shapedLike(schema, noise) }, { weight: noise, arbitrary: anyValue });
}

export function shapedLike(schema, noise = 1): fc.Arbitrary<any> {
  if (schema.items) return fc.array(valueFor(schema.items, noise), { maxLength: 3 });
  if (schema.additionalProperties) return objectOf(valueFor(schema.additionalProperties, noise));
  if (!schema.properties) return scalar;
  const members = Object.entries(schema.properties).map(([name, member]) =>
    fc.option(fc.tuple(fc.constant(name), valueFor(member, noise)), { freq: 2 }),
  );
  return fc.tuple(...members).map((entries) => Object.fromEntries(entries.filter((entry) => entry !== null)));
}

function node(depth): fc.Arbitrary<any> {
  const leaf = fc.record({ type: fc.constantFrom('string', 'integer') }, { requiredKeys: [] });
  const inner = depth > 0 && node(depth - 1);
  const bare = inner
    ? fc.oneof(
        leaf,
        objectNode(inner),
        inner.map((items) => ({ type: 'array', items })),
        inner.map((additionalProperties) => ({ additionalProperties })),
      )
    : leaf;
  return bare.chain((schema) =>
    fc
      .tuple(fc.option(valueFor(schema), { freq: 3, nil: undefined }), fc.nat(5))
      .map(([fallback, dice]) => ({ ...schema, default: fallback, nullable: dice === 0 })),
  );
}

function objectNode(member) {
  return fc.record({ type: fc.constant('object'), properties: objectOf(member), required: fc.uniqueArray(key) });
}

export const anySchema = objectNode(node(3));

/** A schema, a stored spec and a second spec of the same shape. */
export const scenario = anySchema.chain((schema) =>
  fc.record({ schema: fc.constant(schema), stored: shapedLike(schema), other: shapedLike(schema) }),
);

/** An edit of `base` that takes some parts from `other`, drops some, and reorders lists, as the dice say. */
export function mix(base, other, dice: Iterator<number>) {
  const roll = () => dice.next().value % 6;
  if (isObject(base) && isObject(other)) {
    const own = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);
    const names = [...new Set([...Object.keys(base), ...Object.keys(other)])].filter(() => roll() > 0);
    const members = names.map((name) => [name, mix(own(base, name), own(other, name), dice)]);
    return Object.fromEntries(members.filter(([, member]) => member !== undefined));
  }
  if (Array.isArray(base) && Array.isArray(other) && roll() > 0) {
    const items = base.map((item, index) => (index < other.length ? mix(item, other[index], dice) : item));
    return roll() > 2 ? items.reverse() : [...other.slice(0, 1), ...items];
  }
  return roll() < 2 ? other : base;
}

export const dice = fc.infiniteStream(fc.noBias(fc.nat(5)));
export const SEEDED = { seed: 20_261_225, numRuns: Number(process.env.PROPERTY_RUNS ?? 400) };
