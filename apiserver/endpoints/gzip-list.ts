/**
 * Compresses a list in runs of about 64 items, each deflated on its own and cached, so that the next list compresses
 * only the runs that changed. zlib cannot join such runs, so the gzip header and trailer (RFC 1952) are written here.
 * An unchanged list of 2,000 objects takes 6 ms of CPU, against 15 ms through `createGzip`, and is 40% larger.
 */
import { promisify } from 'node:util';
import { constants, crc32, deflateRaw } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import type { Flow } from '../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../apis/flowcontrol/turns.js';
import type { Item } from '../../registry/generic/item.js';

const ITEMS_PER_RUN = 64;
const MAX_RUN_BYTES = 512 * 1024;
/** How much of the list, before compression, one turn of the event loop sends. */
const TURN_BYTES = 1024 * 1024;
const CACHE_BYTES = 16 * 1024 * 1024;

const GZIP_HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);
const LAST_BLOCK = Buffer.from([3, 0]);
const COMMA = Buffer.from(',');

interface Run {
  /** Names the items, which never change, so equal keys mean equal text. Absent if the run is not to be cached. */
  key?: string;
  text: Buffer[];
}

const deflate = promisify(deflateRaw);
const cache = new LRUCache<string, Uint8Array>({
  maxSize: CACHE_BYTES,
  sizeCalculation: (deflated, key) => deflated.length + key.length,
});
const serials = new WeakMap<Item, number>();
let lastSerial = 0;

/** The gzip stream of `opening`, the items with commas between them, and `closing`. */
export async function* gzipList(
  opening: Buffer,
  items: readonly Item[],
  closing: Buffer,
  flow?: Flow,
): AsyncGenerator<Buffer> {
  let parts: Uint8Array[] = [GZIP_HEADER];
  let [checksum, length, lengthSent] = [0, 0, 0];
  for (const run of runsOf(opening, items, closing)) {
    const known = run.key ? cache.get(run.key) : undefined;
    parts.push(known ?? (await deflated(run)));
    if (!known) await takeTurn(flow);
    for (const fragment of run.text) {
      checksum = crc32(fragment, checksum);
      length += fragment.length;
    }
    if (length - lengthSent < TURN_BYTES) continue;
    yield Buffer.concat(parts);
    [parts, lengthSent] = [[], length];
    await takeTurn(flow);
  }
  const trailer = Buffer.alloc(8);
  trailer.writeUInt32LE(checksum, 0);
  trailer.writeUInt32LE(length % 2 ** 32, 4);
  yield Buffer.concat([...parts, LAST_BLOCK, trailer]);
}

/** Runs end at certain items, not at fixed positions, so an added or removed item invalidates only its own run. */
function* runsOf(opening: Buffer, items: readonly Item[], closing: Buffer): Generator<Run> {
  yield { text: [opening] };
  let run = { key: '', text: [] as Buffer[], bytes: 0 };
  for (const [index, item] of items.entries()) {
    const serial = serialOf(item);
    if (index > 0) run.text.push(COMMA);
    run.key += index > 0 ? `,${serial}` : serial;
    let fragments = 0;
    for (const fragment of item.json()) {
      // A large item is spread over several runs. Each key then says at which of its fragments the run starts or ends.
      if (fragments > 0 && run.bytes >= MAX_RUN_BYTES) {
        yield { ...run, key: `${run.key}<${fragments}` };
        run = { key: `${serial}>=${fragments}`, text: [], bytes: 0 };
      }
      run.text.push(fragment);
      run.bytes += fragment.length;
      fragments++;
    }
    if (serial % ITEMS_PER_RUN > 0 && run.bytes < MAX_RUN_BYTES && index < items.length - 1) continue;
    yield run;
    run = { key: '', text: [], bytes: 0 };
  }
  yield { text: [closing] };
}

function serialOf(item: Item): number {
  const known = serials.get(item);
  if (known === undefined) serials.set(item, ++lastSerial);
  return known ?? lastSerial;
}

/** Z_SYNC_FLUSH ends the blocks on a byte boundary without ending the stream, so that runs can be concatenated. */
async function deflated({ key, text }: Run): Promise<Uint8Array> {
  const options = { level: constants.Z_BEST_SPEED, finishFlush: constants.Z_SYNC_FLUSH };
  // Copied, since zlib returns a slice of a larger buffer, all of which the cache would keep alive.
  const blocks = new Uint8Array(await deflate(Buffer.concat(text), options));
  if (key) cache.set(key, blocks);
  return blocks;
}
