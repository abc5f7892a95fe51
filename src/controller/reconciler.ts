// Keeps the Secrets filled and fresh, and the webhook configurations in step with them. There is no leader.

import type { Logger } from 'pino';
import type { Signer } from '../audit/seal/chain.ts';
import type { Api } from '../cluster/api.ts';
import { startReflector } from '../cluster/reflector.ts';
import type { JsonObject } from '../kube/json.ts';
import { secretsPath } from '../kube/secret.ts';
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
  registrationProblem,
  repair,
} from './configurations.ts';
import {
  configurationsPath,
  hostOf,
  KEYRING_SECRET,
  NAME,
  SIGNING_KEY_SECRET,
  TLS_SECRET,
  TOKEN_SECRET,
  type WebhookLocation,
} from './installation.ts';
import { reconcileLoop } from './reconcile-loop.ts';
import { ROTATE, retryingConflicts, sharedSecret } from './shared-secret.ts';
import { sharedSigner } from './shared-signer.ts';
import { type SharedToken, sharedToken } from './shared-token.ts';

const MAX_PERIOD_MS = 30_000;

export interface ReconcilerOptions {
  location: WebhookLocation;
  /** How long each stage of a rotation lasts. */
  overlapMs: number;
  /** Set when someone else issues the certificates. Returns the CA bundle, if we are the one to register it. */
  externalCa?(): string | undefined;
  onCertificates(): void;
  now(): Date;
  log: Logger;
}

export interface Reconciler {
  acceptsToken: SharedToken['accepts'];
  certificates(): ServingPair;
  access(): ClientAccess;
  signer: Signer;
  /** True from when a caller shows that our token or certificate may be outdated, until the API server answers again. */
  isCutOff(): boolean;
  /** Call it when a caller has refused our certificate. */
  onDistrusted(): void;
  /** True if both configurations existed, and called us, in the last pass. */
  isRegistered(): boolean;
  /** Seconds since the last successful pass. */
  ageSeconds(): number;
  /**
   * Replaces the token and publishes it, so call it once TLS is served. From then on it runs by itself,
   * and reports when the configurations stop or resume calling us.
   */
  start(onRegistration: (problem: string | undefined) => void, register: () => Promise<void>): Promise<void>;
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
  const { location, overlapMs, externalCa, onCertificates, now, log } = options;
  const { namespace } = location;
  const token = sharedToken(api, namespace, log, onCutOff);
  const signer = sharedSigner(api, namespace, now, log);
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
  let [isStarted, isRegistered, isCutOff] = [false, false, false];
  let reportedProblem: string | undefined;
  let onRegistration: (problem: string | undefined) => void;
  let confirmedAt = performance.now();

  function onCutOff(): void {
    if (!isCutOff)
      log.error('our token or certificate may be outdated, and the API server cannot be reached; going unready');
    isCutOff = true;
    loop.wake();
  }

  async function advanceToken(entries: RegisteredEntry[], mayCreate: boolean): Promise<string> {
    const registered = entries.map((entry) => entry.token);
    const { current } = await token.advance((tokens, asked) => {
      const isPublished = registered.every((each) => each === tokens?.current);
      const settled = tokenIsStable(isPublished ? tokens?.current : undefined);
      const [replace, discardUpcoming] = [stage === 'starting', asked !== undefined];
      return nextTokens(tokens, { now: now(), replace, discardUpcoming, settled, registered });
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
      return nextCertificates(current, { now: now(), host: hostOf(location), settled, asked });
    }, mayCreate);
    return ca;
  }

  async function publish(configurations: Configuration[], access: ClientAccess): Promise<void> {
    for (const each of configurations) {
      if (await repair(api, each, location, access)) log.info({ phase: each.phase }, 'updated the registration');
    }
    confirmedAt = performance.now();
  }

  function checkRegistration(configurations: Configuration[]): void {
    const problem = registrationProblem(configurations, location);
    // With a URL, we register ourselves after the first pass.
    const isExpected = !location.url || isStarted;
    isRegistered = !problem;
    if (!isExpected || Boolean(problem) === Boolean(reportedProblem)) return;
    reportedProblem = problem;
    if (problem) log.warn({ cause: problem }, 'the webhook configurations are missing, or call someone else');
    onRegistration(problem);
  }

  async function pass(): Promise<void> {
    // These are read before the Secrets and written conditionally, so a slow replica cannot publish what is outdated.
    const configurations = await readConfigurations(api);
    if (stage !== 'loading') checkRegistration(configurations);
    const entries = configurations.flatMap((each) => entriesOf(each, location));
    // With no configuration left we are being uninstalled, and a restored Secret would stay behind.
    const mayCreate = stage !== 'running' || configurations.length > 0;
    const access = {
      token: await advanceToken(entries, mayCreate),
      caBundle: await advanceCertificates(entries, mayCreate),
    };
    isCutOff = false;
    if (stage !== 'loading') await publish(configurations, access);
    await signer.advance(mayCreate);
  }

  const passWithRetries = (): Promise<void> => retryingConflicts(pass);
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
    watch(secretsPath(namespace), SIGNING_KEY_SECRET),
    watch(secretsPath(namespace), KEYRING_SECRET, signer.observeKeyring),
    !externalCa && watch(secretsPath(namespace), TLS_SECRET, tls.observe),
  ]);
  return {
    acceptsToken: token.accepts,
    certificates: tls.current,
    access: () => ({ token: token.current().current, caBundle: externalCa ? externalCa() : tls.current().ca }),
    signer,
    isCutOff: () => isCutOff,
    onDistrusted: () => externalCa || void token.reread().then((wasRead) => wasRead || onCutOff()),
    isRegistered: () => isRegistered,
    ageSeconds: () => (performance.now() - confirmedAt) / 1000,
    async start(listener, register) {
      [stage, onRegistration] = ['starting', listener];
      await passWithRetries();
      await register();
      isStarted = true;
      loop.start();
    },
    wake: loop.wake,
    stop: loop.stop,
  };
}
