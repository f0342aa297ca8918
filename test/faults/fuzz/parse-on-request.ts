import { PARSERS } from './parsers.js';

// The sandbox's child process.
process.on('message', ({ parser, text }: any) => {
  const [parse, isRefusal] = PARSERS[parser];
  try {
    parse(text);
    process.send!({ outcome: 'accepted' });
  } catch (error: any) {
    process.send!(isRefusal(error) ? { outcome: 'refused' } : { failure: String(error.stack).slice(0, 1000) });
  }
});
process.send!('ready');
