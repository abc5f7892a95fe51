import { at, type JsonObject, listAt, textAt } from '../kube/json.ts';
import { nameOf, uidOf } from '../kube/metadata.ts';
import { type Api, resourcePath } from './api.ts';

export const POD_SELECTOR = 'app.kubernetes.io/name=kube-usher';
const CONTAINER = 'usher';
const PODS = { group: '', version: 'v1', plural: 'pods' };

export interface WebhookPod {
  namespace: string;
  name: string;
  uid: string;
  /** A container that is waiting to start has no log of its own. */
  state: 'waiting' | 'running' | 'terminated';
  restarts: number;
  /** Whether the node keeps the log of an earlier container. */
  hasPrevious: boolean;
}

export interface LogOptions {
  previous?: boolean;
  follow?: boolean;
  sinceTime?: string;
}

function podOf(pod: JsonObject, namespace: string): WebhookPod {
  const status = listAt(pod, ['status', 'containerStatuses']).find((each) => textAt(each, ['name']) === CONTAINER);
  return {
    namespace,
    name: nameOf(pod) ?? '',
    uid: uidOf(pod) ?? '',
    state: (['running', 'terminated'] as const).find((state) => at(status, ['state', state])) ?? 'waiting',
    restarts: Number(at(status, ['restartCount'])) || 0,
    hasPrevious: at(status, ['lastState', 'terminated']) !== undefined,
  };
}

export async function webhookPods(api: Api, namespace: string): Promise<WebhookPod[]> {
  const pods: WebhookPod[] = [];
  for await (const { items } of api.pages(resourcePath(PODS, { namespace }), { labelSelector: POD_SELECTOR })) {
    pods.push(...items.map((pod) => podOf(pod, namespace)));
  }
  return pods;
}

/** Each log has a client of its own, so that it can be followed after the one that listed the pods is closed. */
export async function* podLog(connect: () => Api, pod: WebhookPod, options: LogOptions): AsyncGenerator<Buffer> {
  const given = Object.entries(options).filter(([, value]) => value);
  const query = { container: CONTAINER, ...Object.fromEntries(given.map(([key, value]) => [key, `${value}`])) };
  const api = connect();
  try {
    yield* await api.stream(`${resourcePath(PODS, pod)}/log`, query);
  } finally {
    api.close();
  }
}
