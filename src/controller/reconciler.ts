// Keeps the Secrets filled and fresh, and the webhook configurations in step with them. There is no leader.

import type { Logger } from 'pino';
import { type Api, hasStatus } from '../cluster/api.ts';
import { startReflector } from '../cluster/reflector.ts';
import type { JsonObject } from '../kube/json.ts';
import type { ServingPair } from '../pki/issue.ts';
import { certificatesFromData, certificatesToData, nextCertificates } from '../pki/rotation.ts';
import { nextTokens, redactTokens } from '../pki/tokens.ts';
import { PHASES } from '../policy/rule.ts';
import {
  type ClientAccess,
  type Configuration,
  entriesOf,
  type RegisteredEntry,
  readConfigurations,
  repair,
} from './configurations.ts';
import {
  configurationsPath,
  hostOf,
  NAME,
  secretsPath,
  TLS_SECRET,
  TOKEN_SECRET,
  type WebhookLocation,
} from './installation.ts';
import { reconcileLoop } from './reconcile-loop.ts';
import { ROTATE, sharedSecret } from './shared-secret.ts';
import { type SharedToken, sharedToken } from './shared-token.ts';

const MAX_PERIOD_MS = 30_000;
const MAX_CONFLICTS = 20;

export interface ReconcilerOptions {
  location: WebhookLocation;
  /** How long each stage of a rotation lasts. */
  overlapMs: number;
  /** Set when someone else issues the certificates. Returns the CA bundle, if we are the one to register it. */
  externalCa?(): string | undefined;
  onCertificates(): void;
  log: Logger;
}

export interface Reconciler {
  acceptsToken: SharedToken['accepts'];
  certificates(): ServingPair;
  access(): ClientAccess;
  /** True if both configurations existed, and called us, in the last pass. */
  isRegistered(): boolean;
  /** Seconds since the last successful pass. */
  ageSeconds(): number;
  /** Replaces the token and publishes it, so call it once TLS is served. From then on it runs by itself. */
  start(): Promise<void>;
  wake(): void;
  /** Ends all writing. New tokens and certificates are still loaded. */
  stop(): void;
}

/** The returned function is true once `state` has been unchanged for `durationMs`, by the monotonic clock. */
function stabilityTimer(durationMs: number): (state: string | undefined) => boolean {
  let seen: { state: string | undefined; since: number } | undefined;
  return (state) => {
    if (!seen || seen.state !== state) seen = { state, since: performance.now() };
    return state !== undefined && performance.now() - seen.since >= durationMs;
  };
}

/** Resolves once the Secrets are filled and read. */
export async function createReconciler(api: Api, options: ReconcilerOptions): Promise<Reconciler> {
  const { location, overlapMs, externalCa, onCertificates, log } = options;
  const { namespace } = location;
  const token = sharedToken(api, namespace, log);
  const tls = sharedSecret(api, {
    namespace,
    name: TLS_SECRET,
    fromData: certificatesFromData,
    toData: certificatesToData,
    onChange: onCertificates,
    log,
  });
  const [tokenIsStable, tlsIsStable] = [stabilityTimer(overlapMs), stabilityTimer(overlapMs)];
  let stage: 'loading' | 'starting' | 'running' = 'loading';
  let isRegistered: boolean | undefined;
  let confirmedAt = Date.now();

  async function advanceToken(entries: RegisteredEntry[], mayCreate: boolean): Promise<string> {
    const registered = entries.map((entry) => entry.token);
    const { current } = await token.advance((tokens, asked) => {
      const isPublished = registered.every((each) => each === tokens?.current);
      const settled = tokenIsStable(isPublished ? tokens?.current : undefined);
      const replace = stage === 'starting' || asked !== undefined;
      return nextTokens(tokens, { now: new Date(), replace, settled, registered });
    }, mayCreate);
    if (stage === 'starting') stage = 'running';
    return current;
  }

  async function advanceCertificates(entries: RegisteredEntry[], mayCreate: boolean): Promise<string | undefined> {
    if (externalCa) return externalCa();
    const { ca } = await tls.advance((current, asked) => {
      if (asked && asked !== 'ca' && asked !== 'leaf') log.warn(`ignoring ${ROTATE}: expected "leaf" or "ca"`);
      const isPublished = current && entries.every(({ caBundle }) => caBundle === current.ca);
      const settled = tlsIsStable(isPublished ? current.ca + current.cert : undefined);
      return nextCertificates(current, { now: new Date(), host: hostOf(location), settled, asked });
    }, mayCreate);
    return ca;
  }

  async function publish(configurations: Configuration[], access: ClientAccess): Promise<void> {
    for (const each of configurations) {
      if (await repair(api, each, location, access)) log.info({ phase: each.phase }, 'updated the registration');
    }
    const found =
      configurations.length === PHASES.length && configurations.some((each) => entriesOf(each, location).length);
    const wasExpected = isRegistered ?? !location.url;
    if (!found && wasExpected) log.warn('the webhook configurations are missing, or call someone else');
    [isRegistered, confirmedAt] = [found, Date.now()];
  }

  async function pass(): Promise<void> {
    // These are read before the Secrets and written conditionally, so a slow replica cannot publish what is outdated.
    const configurations = await readConfigurations(api);
    const entries = configurations.flatMap((each) => entriesOf(each, location));
    // With no configuration left we are being uninstalled, and a restored Secret would stay behind.
    const mayCreate = stage !== 'running' || configurations.length > 0;
    const access = {
      token: await advanceToken(entries, mayCreate),
      caBundle: await advanceCertificates(entries, mayCreate),
    };
    if (stage !== 'loading') await publish(configurations, access);
  }

  async function passWithRetries(conflicts = 0): Promise<void> {
    try {
      await pass();
    } catch (error) {
      if (!hasStatus(error, 409) || conflicts === MAX_CONFLICTS) throw error;
      await passWithRetries(conflicts + 1);
    }
  }

  const loop = reconcileLoop(passWithRetries, Math.min(overlapMs / 2, MAX_PERIOD_MS), ({ message }) =>
    log.error({ cause: redactTokens(message) }, 'cannot keep the Secrets and the registration in order; retrying'),
  );

  function watch(path: string, name: string, observe?: (object: JsonObject) => void): Promise<unknown> {
    const keep = (object: JsonObject): JsonObject => {
      observe?.(object);
      return object;
    };
    return startReflector(api, {
      path,
      query: { fieldSelector: `metadata.name=${name}` },
      keep,
      onChange: loop.wake,
      log,
    });
  }

  await passWithRetries();
  await Promise.all([
    ...PHASES.map((phase) => watch(configurationsPath(phase), NAME)),
    watch(secretsPath(namespace), TOKEN_SECRET, token.observe),
    !externalCa && watch(secretsPath(namespace), TLS_SECRET, tls.observe),
  ]);
  return {
    acceptsToken: token.accepts,
    certificates: tls.current,
    access: () => ({ token: token.current().current, caBundle: externalCa ? externalCa() : tls.current().ca }),
    isRegistered: () => isRegistered === true,
    ageSeconds: () => (Date.now() - confirmedAt) / 1000,
    async start() {
      stage = 'starting';
      await passWithRetries();
      loop.start();
    },
    wake: loop.wake,
    stop: loop.stop,
  };
}
