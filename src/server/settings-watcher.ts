import type { Logger } from 'pino';
import { Gauge, type Registry } from 'prom-client';
import { readTextFile } from '../manifest/text-file.ts';
import { compile, type PolicySet } from '../policy/compile.ts';
import { parseSettings } from '../policy/parse-settings.ts';
import type { ServeOptions } from './options.ts';
import { type Live, watchFiles } from './reload.ts';

/** A bad file is an error at start. Later it leaves the last good settings in force. */
export function watchPolicies(
  { config: file, failClosed }: ServeOptions,
  registry: Registry,
  log: Logger,
): Live<PolicySet> {
  const valid = new Gauge({
    name: 'usher_settings_valid',
    help: '0 while the settings file cannot be used and the last good settings are in force.',
    registers: [registry],
  });
  valid.set(1);
  return watchFiles({
    read: () => (file ? readTextFile(file) : ''),
    parse: (text) => compile(parseSettings(text, file ?? ''), { failClosed }),
    identify: ({ hash }) => hash,
    onReload({ hash: settings }, error) {
      valid.set(error ? 0 : 1);
      if (!error) log.info({ settings }, 'reloaded the settings');
      else log.error({ cause: error.message, settings }, 'the settings file is bad; keeping the last good settings');
    },
  });
}
