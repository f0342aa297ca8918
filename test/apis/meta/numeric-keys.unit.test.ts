import { expect } from 'chai';
import { decodeJson } from '../../../apis/codec/json-codec.js';
import { decodeYaml } from '../../../apis/codec/yaml-codec.js';
import { copyObject } from '../../../apis/meta/json.js';
import { applyMergePatch } from '../../../apis/patch/merge-patch.js';
import { toAjvData } from '../../../openapi/validation/ajv-schema.js';

describe('objects with numeric keys', () => {
  const text = JSON.stringify(Array(10_000).fill({ 1000: 0 }));

  for (const [how, build] of Object.entries({
    'read from JSON': () => decodeJson(text).value,
    'read from YAML': () => decodeYaml(text).value,
    merged: () => JSON.parse(text).map((item: any) => applyMergePatch(item, { a: null })),
    copied: () => JSON.parse(text).map(copyObject),
    'given to ajv': () => toAjvData(JSON.parse(text)),
  })) {
    it(`do not take 12 KB each when they are ${how}`, () => {
      const before = process.memoryUsage().heapUsed;
      const value = build();
      expect(process.memoryUsage().heapUsed - before).to.be.below(10_000 * 6000);
      expect(JSON.stringify(value)).to.equal(text);
    });
  }

  it('keep every key, the highest index too', () => {
    const odd = '{"10":1,"4294967294":2,"4294967295":3,"__proto__":4}';
    expect(JSON.stringify(copyObject(decodeJson(odd).value as any))).to.equal(odd);
  });
});
