import { expect } from 'chai';
import fc from 'fast-check';
import { decodeBody } from '../../../apis/codec/body.js';
import { stringify } from '../../../apis/meta/json.js';
import { StatusError } from '../../../apis/meta/status.js';
import { forAll, outcome, refusal } from '../samples.js';

const TEXT = '{"a":"é"}';

describe('decodeBody', () => {
  for (const format of ['json', 'yaml'] as const) {
    for (const [what, bytes, charset] of [
      ['UTF-8', Buffer.from(TEXT), undefined],
      ['a byte order mark', Buffer.from(`\ufeff${TEXT}`), 'UTF-8'],
      ['UTF-8 under a wrong label', Buffer.from(TEXT), 'ISO-8859-1'],
      ['UTF-8 under an unknown label', Buffer.from(TEXT), 'unheard-of'],
      ['labelled Latin-1', Buffer.from(TEXT, 'latin1'), 'ISO-8859-1'],
      ['labelled UTF-16', Buffer.from(TEXT, 'utf16le'), 'utf-16le'],
      ['marked UTF-16LE', Buffer.from(`\ufeff${TEXT}`, 'utf16le'), 'utf-8'],
      ['marked UTF-16BE', Buffer.from(`\ufeff${TEXT}`, 'utf16le').swap16(), undefined],
    ] as const) {
      it(`reads ${format} in ${what}`, () =>
        expect(decodeBody(bytes, format, charset).value).to.deep.equal({ a: 'é' }));
    }

    it(`refuses ${format} that is not the text that it claims to be`, () => {
      const bytes = Buffer.from(TEXT, 'latin1');
      expect(refusal(() => decodeBody(bytes, format)).message).to.include('UTF-8');
      refusal(() => decodeBody(bytes, format, 'utf-8'));
      refusal(() => decodeBody(bytes, format, 'unheard-of'), 415);
    });

    it(`gives a value or a 400 for any bytes as ${format}`, () => {
      forAll(fc.uint8Array({ maxLength: 6 }), (bytes) => {
        const result = outcome(() => decodeBody(Buffer.from(bytes), format));
        expect(result).to.deep.include(result instanceof StatusError ? { code: 400 } : { duplicates: [] });
      });
    });
  }

  it('reads JSON that is sent as YAML as JSON', () => {
    expect(stringify(decodeBody(Buffer.from('{"a":1.0}'), 'yaml').value)).to.equal('{"a":1.0}');
    refusal(() => decodeBody(Buffer.from('{"a":1e400}'), 'yaml'));
  });

  it('reads YAML that only starts like JSON', () => {
    expect(decodeBody(Buffer.from('{"a": yes} # note'), 'yaml').value).to.deep.equal({ a: true });
  });
});
