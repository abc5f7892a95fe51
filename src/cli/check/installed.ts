import { type Api, hasStatus } from '../../cluster/api.ts';
import { installedNamespace, installedSettings } from '../../cluster/installed-settings.ts';
import { remark } from '../output/terminal.ts';
import { DEFAULT_WEBHOOK_NAMESPACE, policiesOf, type WebhookFlags, type WebhookSetup } from './flags.ts';

/** The webhook as the cluster has it, but for what the flags replace. */
export async function installedSetup(api: Api, flags: WebhookFlags): Promise<WebhookSetup> {
  const webhookNamespace = flags.webhookNamespace ?? (await installedNamespace(api)) ?? DEFAULT_WEBHOOK_NAMESPACE;
  function unreadable(error: unknown): undefined {
    if (!hasStatus(error, 403)) throw error;
    remark(`You may not read the settings in ${webhookNamespace}, so the defaults are assumed; --config gives others.`);
  }
  const settings = flags.config ? undefined : await installedSettings(api, webhookNamespace).catch(unreadable);
  if (settings) remark(`Using ${settings.name}.`);
  return { webhookNamespace, policies: policiesOf(flags, settings) };
}
