import { show } from '../kube/format.ts';
import { type Diagnosis, ok, warn } from './diagnosis.ts';
import type { Installed } from './installed.ts';

/** An expired override does nothing, so the rules that it once relaxed are back in force. */
export function checkOverrides({ api, policies }: Installed): Diagnosis {
  const expired = policies
    .expiredOverrides(api.serverTime() ?? Date.now())
    .map(({ index, until, reason }) => `overrides[${index}]${reason ? ` (${show(reason)})` : ''} expired on ${until}`);
  if (!expired.length) return ok(`none of ${policies.settings.overrides?.length} has expired`);
  return warn(expired.join('; '), 'remove what has expired from the settings, or give it a later until');
}
