import type { UserInfo } from '../meta/types.js';

/**
 * Who a share is counted for, as in API Priority and Fairness. A tenant can make any number of ServiceAccounts, so
 * those of one namespace form a group. Every other user is a group of one.
 */
export interface Flow {
  group: string;
  user: string;
}

export function flowOf({ username }: UserInfo): Flow {
  return { group: /^system:serviceaccount:[^:]+:/.exec(username)?.[0] ?? username, user: username };
}

/** For work that several callers share. It is counted for the namespace whose objects cause it. */
export function namespaceFlow(namespace: string): Flow {
  return { group: `namespace:${namespace}`, user: `namespace:${namespace}` };
}

/** Gives out items round-robin among groups, and within a group among its users. Each user's items stay in order. */
export class FairQueue<T extends { flow: Flow }> {
  readonly #groups = new Map<string, Map<string, T[]>>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  /** How many items this user has in the queue. */
  sizeOf({ group, user }: Flow): number {
    return this.#groups.get(group)?.get(user)?.length ?? 0;
  }

  sizeOfGroup({ group }: Flow): number {
    return [...(this.#groups.get(group)?.values() ?? [])].reduce((sum, items) => sum + items.length, 0);
  }

  push(item: T): void {
    const { group, user } = item.flow;
    const users = this.#groups.get(group) ?? new Map<string, T[]>();
    const items = users.get(user) ?? [];
    this.#groups.set(group, users.set(user, items));
    items.push(item);
    this.#size++;
  }

  /** Removes and returns the next item that is first in its user's line, and is `ready`. */
  take(ready: (item: T) => boolean): T | undefined {
    for (const users of this.#groups.values()) {
      for (const [item] of users.values()) {
        if (!item || !ready(item)) continue;
        this.remove(item);
        return item;
      }
    }
    return undefined;
  }

  /** Also sends the item's user and group to the back of their lines. */
  remove(item: T): void {
    const { group, user } = item.flow;
    const users = this.#groups.get(group);
    const items = users?.get(user);
    const index = items?.indexOf(item) ?? -1;
    if (!users || !items || index < 0) return;

    items.splice(index, 1);
    this.#size--;
    users.delete(user);
    if (items.length) users.set(user, items);
    this.#groups.delete(group);
    if (users.size) this.#groups.set(group, users);
  }
}
