// The scheduler knows nothing of an image's OS, so in a mixed cluster it binds Linux Jobs to Windows nodes.
// Writes: spec.template.spec.nodeSelector, or one required node affinity.

import { isDeepStrictEqual } from 'node:util';
import { at, isAbsent, isObject, type JsonObject, listAt, type Path, textAt } from '../../../kube/json.ts';
import { without } from '../../../kube/json-edit.ts';
import { CRON_JOB } from '../../../kube/kinds.ts';
import { managersOwning } from '../../../kube/managed-fields.ts';
import { controllerOf, hasKind } from '../../../kube/metadata.ts';
import { AFFINITY_TERMS, REQUIRED_AFFINITY } from '../../../kube/scheduling.ts';
import { hasRelease, OS_KEYS } from '../../../kube/version.ts';
import { warn } from '../../field-checks.ts';
import type { Attributes, Edit, MutatingRule, MutationResult, Update } from '../../rule.ts';
import { JOBS, probeJob } from '../job/match.ts';
import { annotatedOs, chooseOs, type OsLabel, POD } from './choose-os.ts';

const NODE_SELECTOR: Path = [...POD, 'nodeSelector'];
const TERMS: Path = [...POD, ...AFFINITY_TERMS];
const MUTABLE_SCHEDULING_SINCE = 23;

export const jobOsLabel: MutatingRule = {
  id: 'job-os-label',
  description: 'Gives a Job that has chosen no OS the node label for one',
  phase: 'mutate',
  match: JOBS,
  defaultMode: 'enforce',
  writes: [...OS_KEYS.map((key) => [...NODE_SELECTOR, key]), [...TERMS, '*', 'matchExpressions', '*']],
  atomicFields: [NODE_SELECTOR],
  remedy,
  probe: probeJob(),
  mutate,
  restore,
};

async function mutate(job: JsonObject, attributes: Attributes): Promise<MutationResult> {
  if (!isObject(at(job, POD))) return {};
  const { osKey, text } = attributes.cluster.version();
  const { os, reason, mistake } = await chooseOs(
    job,
    { key: osKey, defaultOs: attributes.settings.defaultOs },
    attributes,
  );
  if (mistake) return { violations: [warn(POD, `no OS label added: ${reason}`)] };
  if (!os) return { reason };
  return { reason: `${reason}; ${text} uses ${osKey}`, edits: osEdits(job, osKey, os) };
}

// A server-side applier that declares nodeSelector replaces the whole map at each apply. Without our key, the
// immutable template would differ whenever we are down, so such a Job gets an affinity, which nobody declares.
function osEdits(job: JsonObject, key: string, os: string): Edit[] {
  const asAffinity =
    managersOwning(job, NODE_SELECTOR, 'Apply').length > 0 && isAbsent(at(at(job, POD), REQUIRED_AFFINITY));
  return asAffinity ? affinityEdits(job, key, os) : [{ path: [...NODE_SELECTOR, key], value: os }];
}

/** Terms are alternatives, so each gets the requirement. An empty one matches no node, and must stay so. */
function affinityEdits(job: JsonObject, key: string, os: string): Edit[] {
  const value = { key, operator: 'In', values: [os] };
  const terms = listAt(job, TERMS);
  if (!terms.length) return [{ path: [...TERMS, 0, 'matchExpressions', 0], value }];
  return terms.flatMap((term, index) => {
    const { length } = listAt(term, ['matchExpressions']);
    return length || listAt(term, ['matchFields']).length
      ? [{ path: [...TERMS, index, 'matchExpressions', length], value }]
      : [];
  });
}

function labelIn({ path, value }: Edit): OsLabel {
  return typeof value === 'string'
    ? { key: String(path.at(-1)), defaultOs: value }
    : { key: textAt(value, ['key']) ?? '', defaultOs: textAt(value, ['values', 0]) ?? '' };
}

/** A suspended Job may still change where it runs. Our choice stands only if we would make it again. */
async function restore(
  { object, stored, added, kept }: Update,
  attributes: Attributes,
): Promise<MutationResult | undefined> {
  const [ours] = added;
  const neverStarted = at(stored, ['spec', 'suspend']) === true && isAbsent(at(stored, ['status', 'startTime']));
  if (!ours || !neverStarted) return undefined;

  const before = added.reduceRight((rest, { path }) => without(rest, path), stored);
  const after = kept.reduceRight((rest, { path }) => without(rest, path), object);
  const moved = ['nodeSelector', 'affinity', 'tolerations'].some(
    (field) => !isDeepStrictEqual(at(before, [...POD, field]), at(after, [...POD, field])),
  );
  // An annotation on the Job itself is accepted even where the template, and so our choice, cannot change.
  const restated =
    !isDeepStrictEqual(annotatedOs(before), annotatedOs(after)) &&
    hasRelease(attributes.cluster.version(), MUTABLE_SCHEDULING_SINCE);
  if (!moved && !restated) return undefined;

  const label = labelIn(ours);
  const { os, reason } = await chooseOs(after, label, attributes);
  if (os !== label.defaultOs) return { withdrawn: kept, reason: `our choice is withdrawn, since ${reason}` };
  if (typeof ours.value === 'string') return undefined;
  const edits = affinityEdits(after, label.key, os);
  return isDeepStrictEqual(edits, kept) ? { edits: [] } : { withdrawn: kept, edits };
}

function remedy(job: JsonObject, unfilled: boolean): string {
  if (!unfilled) return 'Make the kube-usher.io/os annotation and the pod name one OS, and create the Job again.';
  const hasEnded = listAt(job, ['status', 'conditions']).some(
    (each) => ['Complete', 'Failed'].includes(String(at(each, ['type']))) && at(each, ['status']) === 'True',
  );
  if (hasEnded) return 'It has ended, so nothing is at risk. Delete it to clear the finding.';
  if (hasKind(controllerOf(job), CRON_JOB)) {
    return "The CronJob's next Job gets the label. Delete this one if its pod is on the wrong OS.";
  }
  return "A Job's template cannot be changed. If its pod may land on the wrong OS, delete the Job and create it again.";
}
