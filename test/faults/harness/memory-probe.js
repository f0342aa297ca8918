// Loaded into a replica by the soak test. On SIGUSR2, logs what memory is left after a full collection.
process.on('SIGUSR2', () => {
  globalThis.gc();
  // Buffers are freed a moment after the collection that finds them dead.
  setImmediate(() => {
    globalThis.gc();
    console.log(`memory ${JSON.stringify(process.memoryUsage())}`);
  });
});
