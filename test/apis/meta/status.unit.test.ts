import { expect } from 'chai';
import fc from 'fast-check';
import { field } from '../../../apis/meta/field-errors.js';
import { jsonBytes, shorten } from '../../../apis/meta/shorten.js';
import { badRequest, forbidden, internalError, invalid, type StatusError } from '../../../apis/meta/status.js';
import { awkwardText, forAll } from '../samples.js';

const TYPE = { group: 'example.com', kind: 'Gadget', plural: 'gadgets' };
const HUGE = '\x01é'.repeat(500_000);
const bytesOf = (error: StatusError) => Buffer.byteLength(JSON.stringify(error.toStatus()));
const required = (count: number) => Array.from({ length: count }, (_, index) => field.required(`spec.a[${index}]`));

describe('a StatusError', () => {
  it('names each of a thousand ordinary causes', () => {
    const { details, message } = invalid(TYPE, 'a', required(1000));
    expect(details?.causes).to.deep.equal(required(1000));
    expect(message).to.match(/spec\.a\[999\]: Required value\]$/);
  });

  it('counts the causes that it has no room for', () => {
    const { details, message } = invalid(TYPE, 'a', required(100_000));
    const named = details!.causes!.length - 1;
    const more = `and ${100_000 - named} more errors`;
    expect(details?.causes).to.deep.equal([...required(named), { message: more }]);
    expect(message.endsWith(`, ${more}]`)).to.be.true;
  });

  it('still says what is wrong after a huge name', () => {
    expect(invalid(TYPE, HUGE, required(1)).message).to.include('..." is invalid: spec.a[0]: Required value');
  });

  it('stays within 256 KiB whatever it quotes', () => {
    const causes = Array(1000).fill(field.forbidden(HUGE, HUGE));
    for (const error of [
      badRequest(HUGE),
      internalError(HUGE),
      forbidden(TYPE, HUGE, HUGE, causes),
      invalid(TYPE, HUGE, causes),
      invalid(TYPE, 'a', required(100_000)),
    ]) {
      expect(bytesOf(error)).to.be.at.most(256 * 1024);
    }
  });
});

describe('shorten', () => {
  it('leaves what fits, and else gives a start of the text that fits', () => {
    forAll(fc.tuple(awkwardText, fc.integer({ min: 3, max: 20 })), ([text, maxBytes]) => {
      const short = shorten(text, maxBytes);
      expect(jsonBytes(short)).to.be.at.most(maxBytes);
      if (jsonBytes(text) <= maxBytes) expect(short).to.equal(text);
      else expect(short).to.equal(`${[...text].slice(0, [...short].length - 3).join('')}...`);
    });
  });
});
