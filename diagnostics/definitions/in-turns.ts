import type { Turn } from '../../apis/flowcontrol/turns.js';

/** Lets requests run between the items, since each may take a search of all the schema's names for one like its own. */
export async function* inTurns<T>(items: Iterable<T>, turn: Turn): AsyncGenerator<T> {
  for (const item of items) {
    yield item;
    if (turn.isOver) await turn.next();
  }
}

export async function collectInTurns<T>(items: Iterable<T>, turn: Turn): Promise<T[]> {
  const all: T[] = [];
  for await (const item of inTurns(items, turn)) all.push(item);
  return all;
}
