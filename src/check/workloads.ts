// What Kubernetes' controllers create for a workload, as far as a rule can tell.

import { at, isObject, type Json, type JsonObject, listAt, type Path, textAt } from '../kube/json.ts';
import { withValue } from '../kube/json-edit.ts';
import { apiVersionOf, CRON_JOB, DAEMON_SET, JOB, POD, type Resource, resourceOf } from '../kube/kinds.ts';
import { ANNOTATIONS, hasKind, LABELS, nameOf, namespaceOf } from '../kube/metadata.ts';

const POD_TEMPLATE: Path = ['spec', 'template'];
const SYSTEM = 'system:serviceaccount:kube-system';
const JOB_SET_CONTROLLER = 'system:serviceaccount:jobset-system:jobset-controller-manager';
const REPLICA_SET = resourceOf('apps/v1', 'ReplicaSet');

export interface Creation {
  object: JsonObject;
  /** Where its template is in its parent. */
  root: Path;
  /** The controller's account. */
  user: string;
}

interface Controller {
  user: string;
  creates: Resource;
  /** Each with `metadata` and `spec`, as the controller completes them. */
  templates(parent: JsonObject): { root: Path; template: Json | undefined }[];
}

function templateAt(root: Path, complete?: (template: JsonObject, parent: JsonObject) => JsonObject) {
  return (parent: JsonObject) => {
    const template = at(parent, root);
    return [{ root, template: complete && isObject(template) ? complete(template, parent) : template }];
  };
}

/** The API server adds these to a Job's template. The uid is not known yet. */
function withJobLabels(template: JsonObject, job: JsonObject): JsonObject {
  if (at(job, ['spec', 'manualSelector']) === true) return template;
  const labels = Object.entries({ 'job-name': nameOf(job) ?? '', 'controller-uid': '' });
  return labels
    .flatMap(([key, value]) => [[key, value] as const, [`batch.kubernetes.io/${key}`, value] as const])
    .reduce((each, [key, value]) => withValue(each, [...LABELS, key], value) ?? each, template);
}

/** The first Pod of a StatefulSet mounts a claim for each of its claim templates. */
function withClaims(template: JsonObject, set: JsonObject): JsonObject {
  const claims = listAt(set, ['spec', 'volumeClaimTemplates']).map((claim) => ({
    name: nameOf(claim),
    persistentVolumeClaim: { claimName: `${nameOf(claim)}-${nameOf(set)}-0` },
  }));
  const volumes = [...claims, ...listAt(template, ['spec', 'volumes'])];
  return (claims.length && withValue(template, ['spec', 'volumes'], volumes)) || template;
}

/** A ReplicaSet gets its Deployment's annotations, and the labels of the pod template. */
function replicaSet(deployment: JsonObject): ReturnType<Controller['templates']> {
  const metadata = { labels: at(deployment, [...POD_TEMPLATE, ...LABELS]), annotations: at(deployment, ANNOTATIONS) };
  return [{ root: [], template: { metadata, spec: deployment.spec } }];
}

/** Every Job is suspended while its JobSet is. */
function replicatedJobs(jobSet: JsonObject): ReturnType<Controller['templates']> {
  const suspend = at(jobSet, ['spec', 'suspend']) === true;
  const complete = (job: JsonObject): JsonObject => withValue(job, ['spec', 'suspend'], suspend) ?? job;
  return listAt(jobSet, ['spec', 'replicatedJobs']).flatMap((_, index) =>
    templateAt(['spec', 'replicatedJobs', index, 'template'], complete)(jobSet),
  );
}

function podController(name: string, complete?: Parameters<typeof templateAt>[1]): Controller {
  return { user: `${SYSTEM}:${name}-controller`, creates: POD, templates: templateAt(POD_TEMPLATE, complete) };
}

const CONTROLLERS: readonly [Resource, Controller][] = [
  [CRON_JOB, { user: `${SYSTEM}:cronjob-controller`, creates: JOB, templates: templateAt(['spec', 'jobTemplate']) }],
  [
    resourceOf('jobset.x-k8s.io/v1alpha2', 'JobSet'),
    { user: JOB_SET_CONTROLLER, creates: JOB, templates: replicatedJobs },
  ],
  [
    resourceOf('apps/v1', 'Deployment'),
    { user: `${SYSTEM}:deployment-controller`, creates: REPLICA_SET, templates: replicaSet },
  ],
  [JOB, podController('job', withJobLabels)],
  [REPLICA_SET, podController('replicaset')],
  [resourceOf('apps/v1', 'StatefulSet'), podController('statefulset', withClaims)],
  [DAEMON_SET, podController('daemon-set')],
  [resourceOf('v1', 'ReplicationController'), podController('replication')],
];

export const WORKLOADS: readonly Resource[] = CONTROLLERS.map(([resource]) => resource);

/** `parent` must have a name. A controller gives each child a name of its own, which a `generateName` stands in for. */
export function childrenOf(parent: JsonObject): Creation[] {
  const [, controller] = CONTROLLERS.find(([resource]) => hasKind(parent, resource)) ?? [];
  if (!controller) return [];
  const [apiVersion, kind] = [apiVersionOf(controller.creates), controller.creates.kind];
  const name = nameOf(parent) ?? '';
  return controller.templates(parent).map(({ root, template }) => {
    const metadata = {
      generateName: `${name}-`,
      namespace: namespaceOf(parent),
      labels: at(template, LABELS),
      annotations: at(template, ANNOTATIONS),
      ownerReferences: [{ apiVersion: textAt(parent, ['apiVersion']), kind: parent.kind, name, controller: true }],
    };
    return { object: { apiVersion, kind, metadata, spec: at(template, ['spec']) }, root, user: controller.user };
  });
}
