import type { Logger } from 'pino';
import { Gauge, type Registry } from 'prom-client';
import { readTextFile } from '../manifest/text-file.ts';
import { parseSettings } from '../policy/parse-settings.ts';
import { resolveSettings, type Settings } from '../policy/settings.ts';
import { type Live, reloadOnChange } from './reload.ts';

export type LiveSettings = Live<Settings>;

/** A bad file is an error at start. Later it leaves the last good settings in force. */
export function watchSettings(file: string | undefined, registry: Registry, log: Logger): LiveSettings {
  const listeners: (() => void)[] = [];
  const valid = new Gauge({
    name: 'usher_settings_valid',
    help: '0 while the settings file cannot be used and the last good settings are in force.',
    registers: [registry],
  });
  valid.set(1);

  let settings = resolveSettings();
  if (file) {
    const initial = readTextFile(file);
    settings = parseSettings(initial, file);
    reloadOnChange({
      initial,
      read: () => readTextFile(file),
      onChange(text) {
        const earlier = settings;
        settings = parseSettings(text, file);
        valid.set(1);
        log.info({ settings: settings.hash }, 'reloaded the settings');
        if (settings.hash !== earlier.hash) for (const listener of listeners) listener();
      },
      onError({ message }) {
        valid.set(0);
        log.error(
          { cause: message, settings: settings.hash },
          'the settings file is bad; keeping the last good settings',
        );
      },
    });
  }
  return { current: () => settings, onChange: (listener) => listeners.push(listener) };
}
