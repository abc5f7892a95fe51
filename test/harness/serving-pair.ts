import { issueServingPair, type ServingPair } from '../../src/pki/issue.ts';

/** RSA keys are slow to make, so one pair serves a whole run: child processes inherit it. */
export async function loopbackPair(): Promise<ServingPair> {
  process.env.LOOPBACK_PAIR ??= JSON.stringify(await issueServingPair(['127.0.0.1', 'localhost']));
  return JSON.parse(process.env.LOOPBACK_PAIR);
}
