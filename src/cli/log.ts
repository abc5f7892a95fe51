import { type Logger, pino } from 'pino';

/** Lines are dropped once this many bytes wait for a reader that has stalled. */
const MAX_BUFFERED = 1024 * 1024;

/** Diagnostics go to stderr, since stdout is for audit records and results. */
export function createLog(level = 'info'): Logger {
  const options = { level, base: null, timestamp: pino.stdTimeFunctions.isoTime };
  process.stderr.on('error', () => undefined);
  const log = pino(
    { ...options, formatters: { level: (label) => ({ level: label }) } },
    { write: (line) => process.stderr.writableLength > MAX_BUFFERED || process.stderr.write(line) },
  );
  // Node's own listener would print its warnings as plain text, between our lines of JSON.
  process.removeAllListeners('warning').on('warning', ({ name, message }) => log.warn({ warning: name }, message));
  return log;
}
