// Reloads TLS files when they change. A bad file is an error at start; later, the last good one stays in use.

import type { Logger } from 'pino';
import { readTextFile } from '../manifest/text-file.ts';
import { asClientAnchor, certificatesIn } from '../pki/inspect.ts';
import type { ServingPair } from '../pki/issue.ts';
import { checkTlsFiles, readTlsDir } from '../pki/tls-dir.ts';
import { type Live, watchFiles } from './reload.ts';

function live<T>(what: string, read: () => string, parse: (content: string) => T, log: Logger): Live<T> {
  const onReload = (_value: T, error?: Error): void =>
    error
      ? log.error({ cause: error.message }, `cannot reload ${what}; keeping the last good one`)
      : log.info(`reloaded ${what}`);
  return watchFiles({ read, parse, onReload });
}

export function watchTlsDir(dir: string, log: Logger): Live<ServingPair> {
  const parse = (content: string): ServingPair => checkTlsFiles(dir, JSON.parse(content), new Date());
  return live('the certificate', () => JSON.stringify(readTlsDir(dir)), parse, log);
}

export function watchClientCa(file: string, log: Logger): Live<string> {
  function parse(content: string): string {
    try {
      return certificatesIn(content).map(asClientAnchor).join('');
    } catch (error) {
      throw new Error(`${file}: ${(error as Error).message}`);
    }
  }
  return live('the client CA', () => readTextFile(file), parse, log);
}
