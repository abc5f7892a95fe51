// Other mutating webhooks that may choose a pod's nodes after we have chosen its OS.

import { configurationsPath, NAME } from '../controller/installation.ts';
import { at, type Json, listAt, textAt } from '../kube/json.ts';
import { type Diagnosis, note, ok } from './diagnosis.ts';
import type { Installed } from './installed.ts';

const REMEDY =
  "if one of them chooses nodes for a Job's Pods, or fills a Job's OS only where it is absent, " +
  'set job-os-label to off and pod-os-label to enforce';

function takesCreates(webhook: Json, group: string, resource: string): boolean {
  return listAt(webhook, ['rules']).some((rule) => {
    const lists = (field: string, ...values: string[]): boolean =>
      listAt(rule, [field]).some((each) => each === '*' || values.includes(String(each)));
    return (
      lists('operations', 'CREATE') &&
      lists('apiGroups', group) &&
      lists('resources', resource, `${resource}/*`, '*/*') &&
      at(rule, ['scope']) !== 'Cluster'
    );
  });
}

export async function checkNeighbours({ api }: Installed): Promise<Diagnosis> {
  const configurations = listAt(await api.call('GET', configurationsPath('mutate')), ['items']);
  const webhooks = configurations.flatMap((configuration) => {
    const owner = textAt(configuration, ['metadata', 'name']) ?? '';
    // The API server calls the configurations in the order of their names.
    return owner === NAME
      ? []
      : listAt(configuration, ['webhooks']).map((webhook) => ({ owner, webhook, isLater: owner > NAME }));
  });
  const onPods = webhooks.filter(({ webhook }) => takesCreates(webhook, '', 'pods'));
  const groups = {
    'after ours on Jobs': webhooks.filter(({ webhook, isLater }) => isLater && takesCreates(webhook, 'batch', 'jobs')),
    'after ours on Pods': onPods.filter(({ isLater }) => isLater),
    'before ours on Pods, but after a Job got its label': onPods.filter(({ isLater }) => !isLater),
  };
  const lines = Object.entries(groups)
    .filter(([, found]) => found.length)
    .map(([when, found]) => `${when}: ${[...new Set(found.map(({ owner }) => owner))].join(', ')}`);
  return lines.length ? note(lines.join('; '), REMEDY) : ok('no mutating webhook runs after ours on Jobs or Pods');
}
