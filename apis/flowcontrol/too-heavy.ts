/** The work is too much for the main thread. Nothing was stored, and it has to start again in a worker thread. */
export class TooHeavy extends Error {}
