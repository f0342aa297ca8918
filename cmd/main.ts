#!/usr/bin/env node
import { messageOf } from '../apis/meta/status.js';
import { createProgram } from './program.js';

const program = createProgram();
try {
  await program.parseAsync();
} catch (error) {
  program.error(`error: ${messageOf(error)}`);
}
