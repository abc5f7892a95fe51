import { type Api, hasStatus } from '../../cluster/api.ts';
import { installedNamespace, installedPolicies, installedSettings } from '../../cluster/installed-settings.ts';
import { remark } from '../output/terminal.ts';
import { DEFAULT_WEBHOOK_NAMESPACE, policiesOf, type WebhookFlags, type WebhookSetup } from './flags.ts';

/** The webhook as the cluster has it, but for what the flags replace. */
export async function installedSetup(api: Api, flags: WebhookFlags): Promise<WebhookSetup> {
  const webhookNamespace = flags.webhookNamespace ?? (await installedNamespace(api)) ?? DEFAULT_WEBHOOK_NAMESPACE;
  const unreadable =
    (what: string, advice: string) =>
    (error: unknown): undefined => {
      if (!hasStatus(error, 403)) throw error;
      remark(`You may not read the ${what} in ${webhookNamespace}, so ${advice}.`);
    };
  const settings = flags.config
    ? undefined
    : await installedSettings(api, webhookNamespace).catch(
        unreadable('settings', 'the defaults are assumed; --config gives others'),
      );
  const policies =
    (await installedPolicies(api, webhookNamespace).catch(
      unreadable('policies', 'only those of --policies are judged'),
    )) ?? [];
  for (const file of [settings, ...policies]) if (file) remark(`Using ${file.name}.`);
  return { webhookNamespace, policies: await policiesOf(flags, { settings, policies }) };
}
