import type { Logger } from 'pino';
import { Gauge, type Registry } from 'prom-client';
import { readTextFile } from '../manifest/text-file.ts';
import { compile, type PolicySet } from '../policy/compile.ts';
import { parseSettings } from '../policy/parse-settings.ts';
import type { ServeOptions } from './options.ts';
import { type Live, reloadOnChange } from './reload.ts';

/** A bad file is an error at start. Later it leaves the last good settings in force. */
export function watchPolicies(
  { config: file, failClosed }: ServeOptions,
  registry: Registry,
  log: Logger,
): Live<PolicySet> {
  const listeners: (() => void)[] = [];
  const valid = new Gauge({
    name: 'usher_settings_valid',
    help: '0 while the settings file cannot be used and the last good settings are in force.',
    registers: [registry],
  });
  valid.set(1);

  let policies = compile({}, { failClosed });
  if (file) {
    const initial = readTextFile(file);
    policies = compile(parseSettings(initial, file), { failClosed });
    reloadOnChange({
      initial,
      read: () => readTextFile(file),
      onChange(text) {
        const earlier = policies;
        policies = compile(parseSettings(text, file), { failClosed });
        valid.set(1);
        log.info({ settings: policies.hash }, 'reloaded the settings');
        if (policies.hash !== earlier.hash) for (const listener of listeners) listener();
      },
      onError({ message }) {
        valid.set(0);
        log.error(
          { cause: message, settings: policies.hash },
          'the settings file is bad; keeping the last good settings',
        );
      },
    });
  }
  return { current: () => policies, onChange: (listener) => listeners.push(listener) };
}
