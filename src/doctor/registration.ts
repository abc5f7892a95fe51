import { isDeepStrictEqual } from 'node:util';
import { entriesOf } from '../controller/configurations.ts';
import { CONFIGURATION_KINDS, NAME } from '../controller/installation.ts';
import { at, type Json, type JsonObject, listAt, textAt } from '../kube/json.ts';
import type { Phase } from '../policy/rule.ts';
import { PHASES } from '../policy/rule.ts';
import { webhookManifests } from '../policy/webhook-entries.ts';
import { type Diagnosis, fail, ok, REAPPLY } from './diagnosis.ts';
import type { Installed } from './installed.ts';

/** A selector may have more terms than ours: the chart and some clouds add them. */
function satisfies(found: Json, wanted: JsonObject, field: string): boolean {
  if (!field.endsWith('Selector')) return isDeepStrictEqual(at(found, [field]), wanted[field]);
  const terms = listAt(found, [field, 'matchExpressions']);
  return listAt(wanted, [field, 'matchExpressions']).every((term) =>
    terms.some((each) => isDeepStrictEqual(each, term)),
  );
}

function mismatches(phase: Phase, installed: Installed): string[] {
  const configuration = installed.configurations.find((each) => each.phase === phase);
  if (!configuration) return [`the ${CONFIGURATION_KINDS[phase]} ${NAME} is missing`];
  const found = new Map(listAt(configuration.object, ['webhooks']).map((each) => [textAt(each, ['name']), each]));
  // The plain manifests have no matchConditions, so that they install on any version.
  const withConditions = [...found.values()].some((each) => at(each, ['matchConditions']));
  const callers = entriesOf(configuration, installed).map(({ name }) => name);
  const problems = webhookManifests(installed.policies.webhooks, phase, installed.namespace, withConditions).flatMap(
    (wanted) => {
      const name = String(wanted.name);
      const entry = found.get(name);
      found.delete(name);
      if (!entry) return `${name} is missing`;
      if (!callers.includes(name)) return `${name} calls something else`;
      const fields = Object.keys(wanted).filter((field) => !satisfies(entry, wanted, field));
      return fields.length ? `${name} differs in ${fields.join(', ')}` : [];
    },
  );
  return [...problems, ...[...found.keys()].map((name) => `${name} is not called for by the settings`)];
}

export function checkRegistration(installed: Installed): Diagnosis {
  const problems = PHASES.flatMap((phase) => mismatches(phase, installed));
  if (!problems.length)
    return ok(`matches the settings, and fails ${installed.policies.failClosed ? 'closed' : 'open'}`);
  const restart = "restart usher serve, or give doctor the server's --config and --fail-closed";
  return fail(problems.join('; '), installed.url ? restart : REAPPLY);
}
