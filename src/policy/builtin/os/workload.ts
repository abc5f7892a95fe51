// The OS rules see a Job, a DaemonSet and a Pod alike: as an object that holds one pod's metadata and spec.

import { at, type Json, type JsonObject, listAt, type Path, textAt } from '../../../kube/json.ts';

export const TEMPLATE: Path = ['spec', 'template'];

export interface Workload {
  object: JsonObject;
  /** A pod template, or a Pod itself. */
  pod: Json | undefined;
  spec: Json | undefined;
  specPath: Path;
  /** Init containers too. */
  containers: Json[];
}

/** `podPath` is empty for a Pod. */
export function workloadOf(object: JsonObject, podPath: Path): Workload {
  const pod = at(object, podPath);
  const spec = at(pod, ['spec']);
  const containers = [...listAt(spec, ['containers']), ...listAt(spec, ['initContainers'])];
  return { object, pod, spec, specPath: [...podPath, 'spec'], containers };
}

export function imagesOf({ containers }: Workload): string[] {
  return [...new Set(containers.map((container) => textAt(container, ['image'])))].filter(
    (image) => image !== undefined,
  );
}
