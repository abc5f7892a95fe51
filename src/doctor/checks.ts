// The checks that apply to an installation, in the order that they run.

import { hasStatus } from '../cluster/api.ts';
import { checkAuditTrail } from './audit-trail.ts';
import { type Diagnosis, fail, REAPPLY, warn } from './diagnosis.ts';
import type { Installed } from './installed.ts';
import { checkNeighbours } from './neighbours.ts';
import { checkOverrides } from './overrides.ts';
import { checkPolicies, usersPolicies } from './policies.ts';
import { checkPath } from './probe.ts';
import { checkRegistration } from './registration.ts';
import { checkExpiry, checkToken, checkTrust } from './trust.ts';
import { checkCrds, checkEndpoints, checkPermissions, checkVersion } from './workload.ts';

type Check = (installed: Installed) => Diagnosis | Promise<Diagnosis>;

function checksFor(installed: Installed, probeNamespace: string): Record<string, Check> {
  const { url, container, configurations, policies } = installed;
  const basics = {
    version: checkVersion,
    registration: checkRegistration,
    ...(usersPolicies(installed).length > 0 && { policies: checkPolicies }),
    ...(Boolean(policies.settings.overrides?.length) && { overrides: checkOverrides }),
  };
  if (!url && !container) return { ...basics, endpoints: checkEndpoints };
  return {
    ...basics,
    trust: checkTrust,
    expiry: checkExpiry,
    token: checkToken,
    ...(!url && {
      endpoints: checkEndpoints,
      permissions: checkPermissions,
      'audit trail': (installed) => checkAuditTrail(installed, probeNamespace),
    }),
    crds: checkCrds,
    neighbours: checkNeighbours,
    ...(configurations.length > 0 && { path: (installed) => checkPath(installed, probeNamespace) }),
  };
}

async function attempt(check: Check, installed: Installed): Promise<Diagnosis> {
  try {
    return await check(installed);
  } catch (error) {
    if (hasStatus(error, 403)) return warn(`not checked: ${error.message}`, 'run doctor as someone who may');
    return fail((error as Error).message, hasStatus(error, 0) ? 'run doctor again' : REAPPLY);
  }
}

/** Yields each check's name and result as soon as it has run. A check that throws is a result too. */
export async function* runChecks(installed: Installed, probeNamespace: string): AsyncGenerator<[string, Diagnosis]> {
  for (const [name, check] of Object.entries(checksFor(installed, probeNamespace))) {
    yield [name, await attempt(check, installed)];
  }
}
