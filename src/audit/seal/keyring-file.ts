// The signing key and keyring of `usher serve --audit-key`, and the files that `verify --key` reads.

import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { readTextFile } from '../../manifest/text-file.ts';
import type { Signer } from './chain.ts';
import { EMPTY_KEYRING, formatKeyring, type Keyring, parseKeyring, withKeys, withNewRun } from './keyring.ts';
import { parseSigningKey } from './keys.ts';

function readPem<T>(file: string, parse: (text: string) => T): T {
  const text = readTextFile(file);
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`${file}: ${(error as Error).message}`);
  }
}

export function readKeyrings(files: readonly string[]): Keyring {
  const all = files.map((file) => readPem(file, parseKeyring));
  return { keys: [...new Set(all.flatMap(({ keys }) => keys))], runs: all.flatMap(({ runs }) => runs) };
}

export function fileSigner(keyFile: string, keyringFile = `${keyFile}.keyring`): Signer {
  const key = readPem(keyFile, parseSigningKey);
  let runs: string[] = [];
  return {
    key: () => key,
    runs: () => runs,
    async join(instance) {
      const before = existsSync(keyringFile) ? readKeyrings([keyringFile]) : EMPTY_KEYRING;
      const after = withNewRun(withKeys(before, [key.publicKey]), instance, Date.now());
      try {
        writeFileSync(`${keyringFile}.${process.pid}`, formatKeyring(after), { flush: true });
        renameSync(`${keyringFile}.${process.pid}`, keyringFile);
      } catch (error) {
        const { code } = error as NodeJS.ErrnoException;
        throw new Error(`cannot write ${keyringFile} (${code}); choose another place with --audit-keyring`);
      }
      runs = [instance];
      return before.runs.at(-1)?.instance;
    },
  };
}
