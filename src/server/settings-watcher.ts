import type { Logger } from 'pino';
import { Gauge, type Registry } from 'prom-client';
import { namedText, readPolicyFiles } from '../manifest/named-texts.ts';
import type { PolicySet } from '../policy/compile.ts';
import { compileSources, importPolicyReader, type PolicyReader } from '../policy/load.ts';
import type { ServeOptions } from './options.ts';
import { type Live, watchFiles } from './reload.ts';

/** A bad file is an error at start. Later it leaves the last good settings and policies in force. */
export async function watchPolicies(
  { config, policies: paths, failClosed }: ServeOptions,
  registry: Registry,
  log: Logger,
): Promise<Live<PolicySet>> {
  const valid = new Gauge({
    name: 'usher_settings_valid',
    help: '0 while the settings or policies cannot be used and the last good ones are in force.',
    registers: [registry],
  });
  valid.set(1);

  let reader: PolicyReader | undefined;
  let content = '';
  async function importReader(): Promise<void> {
    reader = await importPolicyReader();
  }
  function read(): string {
    const policies = readPolicyFiles(paths);
    // The first policy waits, with any change of the settings, until CEL is loaded.
    if (policies.length && !reader) void importReader();
    else content = JSON.stringify({ settings: config ? namedText(config) : undefined, policies, failClosed });
    return content;
  }
  if (readPolicyFiles(paths).length) await importReader();

  return watchFiles({
    read,
    parse: (sources) => compileSources(JSON.parse(sources), reader),
    identify: ({ hash }) => hash,
    onReload({ hash: settings }, error) {
      valid.set(error ? 0 : 1);
      if (!error) log.info({ settings }, 'reloaded the settings');
      else
        log.error(
          { cause: error.message, settings },
          'a settings or policy file is bad; keeping the last good settings',
        );
    },
  });
}
