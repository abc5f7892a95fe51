export type Diagnosis =
  { status: 'ok'; text: string } | { status: 'note' | 'warn' | 'fail'; text: string; remedy: string };

export const REAPPLY = 'apply the chart or the manifests again (helm upgrade, or kubectl apply -k)';

export function ok(text: string): Diagnosis {
  return { status: 'ok', text };
}

/** Something that only the reader can judge, and that many healthy clusters have. */
export function note(text: string, remedy: string): Diagnosis {
  return { status: 'note', text, remedy };
}

export function warn(text: string, remedy: string): Diagnosis {
  return { status: 'warn', text, remedy };
}

export function fail(text: string, remedy: string): Diagnosis {
  return { status: 'fail', text, remedy };
}

export function readTheLog(namespace: string): string {
  return `read the log with: kubectl -n ${namespace} logs deployment/kube-usher`;
}
