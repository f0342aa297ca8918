/** Together, a namespace's slow answers keep alive at most this many bytes of backing objects, and their served forms. */
const MAX_SUPERSEDED_BYTES = 32 * 2 ** 20;

interface Answer {
  supersededBytes: number;
  disconnect: () => void;
}

/**
 * An answer that is being sent keeps its objects in memory, even after they have been replaced or deleted. A client
 * that reads slowly and keeps writing could fill the memory that way, so it is disconnected once too much of its
 * namespace has changed. Answers that span all namespaces are left alone, or a tenant's writes could end them.
 */
export class SlowClients {
  readonly #answers = new Map<string, Set<Answer>>();

  /** Returns the function to call when the answer has been sent. */
  track(namespace: string, disconnect: () => void): () => void {
    if (!namespace) return () => undefined;
    const answer = { supersededBytes: 0, disconnect };
    const answers = this.#answers.get(namespace) ?? new Set();
    this.#answers.set(namespace, answers.add(answer));
    return () => {
      if (answers.delete(answer) && answers.size === 0) this.#answers.delete(namespace);
    };
  }

  noteSuperseded({ namespace, size }: { namespace: string; size: number }): void {
    for (const answer of this.#answers.get(namespace) ?? []) {
      answer.supersededBytes += size;
      if (answer.supersededBytes > MAX_SUPERSEDED_BYTES) answer.disconnect();
    }
  }
}
