// The two fields of each webhook entry that are ours to write: the CA bundle, and the path with its token.

import type { Api } from '../cluster/api.ts';
import { at, type Json, type JsonObject, listAt, textAt } from '../kube/json.ts';
import type { Phase } from '../policy/rule.ts';
import { PHASES } from '../policy/rule.ts';
import { CONFIGURATION_KINDS, configurationsPath, NAME, type WebhookLocation } from './installation.ts';

export interface Configuration {
  phase: Phase;
  object: JsonObject;
}

/** What the API server needs in order to call us. `caBundle` is PEM, and absent when someone else writes it. */
export interface ClientAccess {
  token: string;
  caBundle?: string;
}

/** An entry that calls us. `token` and `caBundle` are empty when it lacks them. */
export interface RegisteredEntry extends Required<ClientAccess> {
  name: string;
}

/** Returns those of our two webhook configurations that exist. */
export async function readConfigurations(api: Api): Promise<Configuration[]> {
  const found = await Promise.all(
    PHASES.map(async (phase) => ({ phase, object: await api.find(`${configurationsPath(phase)}/${NAME}`) })),
  );
  return found.filter((each): each is Configuration => each.object !== undefined);
}

/** Returns undefined if the entry calls someone else, who must never be sent the token. */
function pathOf(clientConfig: Json | undefined, { namespace, url }: WebhookLocation): string | undefined {
  if (url) {
    const called = textAt(clientConfig, ['url']) ?? '';
    return called.startsWith(`${url}/`) ? called.slice(url.length) : undefined;
  }
  const service = at(clientConfig, ['service']);
  const isOurs = at(service, ['name']) === NAME && at(service, ['namespace']) === namespace;
  return isOurs ? (textAt(service, ['path']) ?? '') : undefined;
}

export function entriesOf({ phase, object }: Configuration, location: WebhookLocation): RegisteredEntry[] {
  return listAt(object, ['webhooks']).flatMap((webhook) => {
    const path = pathOf(at(webhook, ['clientConfig']), location);
    if (path === undefined) return [];
    return {
      name: textAt(webhook, ['name']) ?? '',
      token: path.startsWith(`/${phase}/`) ? path.slice(phase.length + 2) : '',
      caBundle: Buffer.from(textAt(webhook, ['clientConfig', 'caBundle']) ?? '', 'base64').toString(),
    };
  });
}

/** Returns why the API server does not call us, or undefined if it does. */
export function registrationProblem(
  configurations: readonly Configuration[],
  location: WebhookLocation,
): string | undefined {
  const problems = PHASES.flatMap((phase) => {
    const subject = `the ${CONFIGURATION_KINDS[phase]} ${NAME}`;
    const configuration = configurations.find((each) => each.phase === phase);
    if (!configuration) return `${subject} is missing`;
    const calling = entriesOf(configuration, location).map(({ name }) => name);
    const diverted = listAt(configuration.object, ['webhooks'])
      .map((webhook) => textAt(webhook, ['name']) ?? '')
      .filter((name) => name.endsWith(`.${NAME}.io`) && !calling.includes(name));
    if (!calling.length) return `${subject} has no entry that calls this webhook`;
    return diverted.length ? `${subject} sends ${diverted.join(', ')} elsewhere` : [];
  });
  return problems.join(', and ') || undefined;
}

export function clientConfigFor(phase: Phase, { url }: WebhookLocation, { token, caBundle }: ClientAccess): JsonObject {
  const path = `/${phase}/${token}`;
  return {
    ...(url ? { url: url + path } : { service: { path } }),
    ...(caBundle && { caBundle: Buffer.from(caBundle).toString('base64') }),
  };
}

/** Returns true if it had to write. Fails with a conflict if the configuration has changed since it was read. */
export async function repair(
  api: Api,
  configuration: Configuration,
  location: WebhookLocation,
  access: ClientAccess,
): Promise<boolean> {
  const { phase, object } = configuration;
  const webhooks = entriesOf(configuration, location)
    .filter(({ token, caBundle }) => token !== access.token || caBundle !== (access.caBundle ?? caBundle))
    .map(({ name }) => ({ name, clientConfig: clientConfigFor(phase, location, access) }));
  if (!webhooks.length) return false;
  // Without the whole order, a strategic merge may move the entries that it names.
  const order = listAt(object, ['webhooks']).map((webhook) => ({ name: at(webhook, ['name']) }));
  await api.call('PATCH', `${configurationsPath(phase)}/${NAME}`, {
    contentType: 'application/strategic-merge-patch+json',
    body: {
      metadata: { resourceVersion: at(object, ['metadata', 'resourceVersion']) },
      '$setElementOrder/webhooks': order,
      webhooks,
    },
  });
  return true;
}
